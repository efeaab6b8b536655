import { expect, test } from "vitest";
import { forEachSeed } from "../seeds.js";
import { simulate } from "./simulate.js";

forEachSeed("racing replicas on a failing record keep every promise", 150, async (seed) => {
  return (await simulate(seed)).counts;
});

test("a seed replays exactly, whatever has run in between", async () => {
  const first = await simulate(1);
  const other = await simulate(2);
  const again = await simulate(1);

  expect(again.trace).toEqual(first.trace);
  expect(other.trace).not.toEqual(first.trace);
});
