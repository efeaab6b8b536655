import { expect, test } from "vitest";
import wrapAnsi from "wrap-ansi";
import { linesOf } from "./text-lines.js";

test("a long line is wrapped at the same places as it would be in one piece", () => {
  const line = Array.from({ length: 700 }, (_, n) => "wörd".slice(0, 1 + (n % 4)) + n).join(" ");

  expect(linesOf(line, 37)).toEqual(wrapAnsi(line, 37, { hard: true }).split("\n"));
});

test("the longest text of control characters is wrapped whole", () => {
  const lines = linesOf(`${"\x01".repeat(65_000)}é`, 120);

  expect(lines.join("")).toBe(`${"\\u0001".repeat(65_000)}é`);
  expect(lines.every((line) => line.length <= 120)).toBe(true);
});
