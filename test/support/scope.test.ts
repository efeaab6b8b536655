import { expect, test } from "vitest";
import { freePort } from "./scope.js";

test("a port that is not yet bound is not given out again", async () => {
  const ports = await Promise.all(Array.from({ length: 600 }, freePort));
  expect(new Set(ports).size).toBe(ports.length);
});
