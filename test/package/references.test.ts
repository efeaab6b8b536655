import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { brokenReferences } from "./references.js";

test("every link, anchor and path in the docs leads somewhere", () => {
  expect(brokenReferences(repoRoot)).toEqual([]);
});

test("a missing page, heading or file is found", ({ scope }) => {
  const root = scope.tempDir();
  writeFileSync(
    join(root, "README.md"),
    "# The `x` row\n[a](#the-x-row) [b](#gone) [c](gone.md) `node node_modules/postroom/examples/gone.js`",
  );

  expect(brokenReferences(root)).toEqual([
    "README.md: #gone",
    "README.md: gone.md",
    "README.md: examples/gone.js",
  ]);
});
