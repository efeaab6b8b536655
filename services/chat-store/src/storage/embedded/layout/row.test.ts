import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeRow, encodeRow, isIntact, splitRows } from "./row.js";

const whole = fc.maxSafeNat().map((n) => Math.max(n, 1));
const message = fc.record({
  seq: whole,
  epochMs: whole,
  kind: fc.integer({ min: 1, max: 6 }),
  sender: fc.string({ unit: "binary", maxLength: 64, size: "max" }),
  body: fc.uint8Array({ maxLength: 300, size: "max" }).map(Buffer.from),
  key: fc.string({ unit: "binary" }),
  silent: fc.boolean(),
  replacesSeq: fc.oneof(fc.constant(0), whole),
  parentSeq: fc.oneof(fc.constant(0), whole),
  reactsToSeq: fc.oneof(fc.constant(0), whole),
  mentions: fc.array(fc.string({ unit: "binary", maxLength: 64, size: "max" }), { maxLength: 3 }),
});

test("the generated decoder reads back what was encoded by hand", () => {
  const property = fc.property(fc.array(message), (messages) => {
    const rows = splitRows(Buffer.concat(messages.map(encodeRow)), messages.length);
    expect(rows.map(decodeRow)).toEqual(messages);
  });
  fc.assert(property, { seed: 1 });
});

test("a row is intact only in its own place, and with every bit as written", () => {
  const property = fc.property(message, fc.nat(), (fields, bit) => {
    const row = encodeRow(fields);
    expect([isIntact(row, fields.seq), isIntact(row, fields.seq - 1)]).toEqual([true, false]);
    row[(bit >> 3) % row.length] ^= 1 << (bit & 7);
    expect(isIntact(row, fields.seq)).toBe(false);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
