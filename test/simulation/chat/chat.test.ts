import { expect, test } from "vitest";
import { range } from "../../support/range.js";
import { forEachSeed } from "../seeds.js";
import { Run } from "./run.js";

forEachSeed(
  "through crashes and disk faults, chat-store keeps what it acknowledged and nothing erased",
  150,
  async (seed) => {
    const run = new Run(seed);
    await run.play();
    expect(run.counts.write).toBeGreaterThan(0);
    return run.counts;
  },
);

test("a seed gives the same run again, and another seed does not", async () => {
  const traces = [];
  for (const seed of [1, 2, 1]) {
    const run = new Run(seed);
    await run.play();
    traces.push(JSON.stringify(run.trace));
  }

  expect(traces[2]).toBe(traces[0]);
  expect(traces[1]).not.toBe(traces[0]);
});

// The same seeds pass above, with every flush.
test.for([
  ["the journal", /journal-\d+$/],
  ["the store's folder", /^\/data\/chat$/],
  ["the folder above it", /^\/data$/],
])("it finds the loss if %s is not flushed", async ([, ignoredFlushes]) => {
  const playSeeds = async () => {
    for (const seed of range(1, 20)) await new Run(seed, ignoredFlushes).play();
  };

  await expect(playSeeds()).rejects.toThrow();
});
