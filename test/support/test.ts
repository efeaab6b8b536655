import { test as base } from "vitest";
import { Scope } from "./scope.js";

/** vitest's `test`, with a `scope` that is closed when the test ends. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
  scope: async ({}, use) => {
    const scope = new Scope();
    await use(scope);
    await scope.close();
  },
});
