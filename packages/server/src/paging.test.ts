import fc from "fast-check";
import { expect, test } from "vitest";
import { pagePosition, pageSize, pageToken } from "./paging.js";

test("a size of 0 is the default, and a large one is clamped", () => {
  const conf = { page_size_default: 10, page_size_max: 50 };
  expect([0, 7, 500].map((size) => pageSize(size, conf))).toEqual([10, 7, 50]);
});

test("a token gives its position back, to its own list alone", () => {
  const property = fc.property(fc.string({ unit: "binary" }), (position) => {
    expect(pagePosition("rooms", pageToken("rooms", position))).toBe(position);
    expect(() => pagePosition("members", pageToken("rooms", position))).toThrow(/^INVALID_FIELD: page_token/);
  });
  fc.assert(property, { seed: 1 });
});

test("arbitrary text is refused as a token", () => {
  const text = fc.oneof(fc.string({ unit: "binary", minLength: 1 }), fc.base64String({ minLength: 4 }));
  const property = fc.property(text, (token) => {
    expect(() => pagePosition("rooms", token)).toThrow(/^INVALID_FIELD: page_token/);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
