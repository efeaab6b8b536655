import { expect } from "vitest";
import { test } from "../../support/test.js";
import { violations } from "./checker.js";
import { runFaults } from "./run.js";

const seed = Number(process.env.FAULT_SEED ?? 1);

test(`no promise is broken while replicas, brokers and links fail (seed ${seed})`, async ({ scope }) => {
  const history = await runFaults(scope, { seed, rounds: 1 });
  expect(violations(history)).toEqual([]);

  const stored = history.appends.filter(({ outcome }) => outcome === "stored");
  expect(history.appends.map(({ reason }) => reason)).toContain("ROOM_MSGS_CLIFF");
  expect(history.cursors.some(({ asked, readSeq }) => asked.readSeq > 0 && asked.readSeq < readSeq)).toBe(
    true,
  );

  history.rooms[stored[0].room].log.splice(stored[0].seq - 1, 1);
  expect(violations(history).map(({ rule }) => rule)).toEqual(
    expect.arrayContaining(["lost", "gap", "order"]),
  );
}, 400_000);
