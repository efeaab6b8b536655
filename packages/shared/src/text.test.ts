import fc from "fast-check";
import { expect, test } from "vitest";
import { compareText, printable, quote } from "./text.js";

test("text sorts as its UTF-8 bytes do", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "\uffee", "😀", "😁", "𐀀") });
  const property = fc.property(
    text,
    text,
    (a, b) => Math.sign(compareText(a, b)) === Buffer.compare(Buffer.from(a), Buffer.from(b)),
  );
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test("nothing that could steer a terminal stays raw", () => {
  expect(printable("a\n\x1b[2J\x9b\u202eé😀")).toBe("a\\n\\u001b[2J\\u009b\\u202eé😀");
});

test("a quote that is cut inside a character is still well formed", () => {
  expect(quote(`x${"😀".repeat(100)}`).isWellFormed()).toBe(true);
});
