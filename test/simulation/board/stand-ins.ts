// The modules that the board gets in place of its own. Import this before any of the board.

import { expect, vi } from "vitest";

// The simulated clock does not reach these, so they are built on the global ones.
vi.mock("node:timers/promises", () => ({
  setImmediate: () => new Promise((resolve) => setTimeout(resolve, 0)),
  setTimeout: (ms, _, { signal } = {}) =>
    new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => reject(signal.reason);
      signal?.addEventListener("abort", abort);
      setTimeout(() => {
        signal?.removeEventListener("abort", abort);
        resolve();
      }, ms);
    }),
}));

// A run has too few posts for a stored index whose parts are of the real size.
vi.mock("../../../services/board/src/record/keys.js", async (original) => {
  const keys = await original();
  const posts = 16;
  return {
    ...keys,
    INDEX_PART_POSTS: posts,
    indexPartName: (through) => keys.indexPartName((through / posts) * keys.INDEX_PART_POSTS),
  };
});

// The real one kills the process, and with it the report of which seed failed.
vi.mock("@postroom/store/halt", () => ({
  followStored(step) {
    try {
      step();
    } catch (error) {
      expect.soft(error, "the board would have halted").toBeUndefined();
    }
  },
}));
