import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { AppendStreamRequestSchema, AppendStreamResponseSchema } from "@postroom/contracts/chat";
import { Refusal } from "@postroom/shared/refusal";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeAppends, frameOfResults, refusedResult } from "./append-codec.js";

const name = fc.string({ unit: "binary" });
const encode = (appends) =>
  Buffer.from(toBinary(AppendStreamRequestSchema, create(AppendStreamRequestSchema, { appends })));

test("appends are read as the generated code reads them, past unknown fields", () => {
  const append = fc.record({
    room: name,
    kind: fc.nat(),
    sender: name,
    body: fc.uint8Array({ maxLength: 300, size: "max" }),
    idempotencyKey: name,
    expectedHead: fc.option(fc.bigInt(0n, 2n ** 64n - 1n), { nil: undefined }),
  });
  const property = fc.property(fc.array(append), (appends) => {
    const frame = Buffer.concat([Buffer.from([15 << 3, 1]), encode(appends)]);
    expect(decodeAppends(frame, 100)).toEqual(
      fromBinary(AppendStreamRequestSchema, frame, { readUnknownFields: false }),
    );
  });
  fc.assert(property, { seed: 1 });
});

test("a name that is not UTF-8, or a field that overruns its append, is an error", () => {
  expect(() => decodeAppends(Buffer.from([0x0a, 3, 0x0a, 1, 0xff]), 100)).toThrow(/utf-8/i);
  expect(() => decodeAppends(Buffer.from([0x0a, 2, 0x0a, 1, 0x61]), 100)).toThrow(/past the end/);
});

test("the generated code reads the results back", () => {
  const stored = fc.record({ seq: fc.maxSafeNat(), epochMs: fc.maxSafeNat(), duplicate: fc.boolean() });
  const refused = refusedResult(new Refusal("ROOM_CLOSED", "é".repeat(100), { room: "r" }));
  const property = fc.property(fc.array(stored), (results) => {
    expect(
      fromBinary(AppendStreamResponseSchema, frameOfResults([refused, ...results]).message).results,
    ).toMatchObject([
      { refusal: { reason: "ROOM_CLOSED", metadata: { room: "r" } } },
      ...results.map(({ seq, epochMs, duplicate }) => ({
        seq: BigInt(seq),
        epochMs: BigInt(epochMs),
        duplicate,
      })),
    ]);
  });
  fc.assert(property, { seed: 1 });
});
