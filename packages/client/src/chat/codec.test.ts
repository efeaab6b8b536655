import { fromBinary } from "@bufbuild/protobuf";
import {
  AppendStreamRequestSchema,
  AppendStreamResponseSchema,
  FetchResponseSchema,
  SubscribeInboxResponseSchema,
  SubscribeResponseSchema,
} from "@postroom/contracts/chat";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decode, encode } from "../plain.js";
import { decodeDelivery, decodePage, decodeResults, encodeAppend } from "./codec.js";

const seeded = { seed: 1, numRuns: 100 };
const name = fc.string({ unit: "binary" });
const number = fc.maxSafeNat();
const body = fc.uint8Array({ maxLength: 300, size: "max" });

test("joined appends are the frame that the generated code would write", () => {
  const append = fc.record({
    room: name,
    kind: fc.nat(),
    sender: name,
    body,
    idempotencyKey: fc.string({ minLength: 1 }),
    expectedHead: fc.option(number, { nil: undefined }),
    parentSeq: number,
    reactsToSeq: number,
    mentions: fc.array(name),
  });
  const read = (frame) => fromBinary(AppendStreamRequestSchema, new Uint8Array(frame));
  const property = fc.property(fc.array(append), (appends) => {
    const joined = Buffer.concat(appends.map((one) => encodeAppend(one, "spare")));
    expect(read(joined)).toEqual(read(encode(AppendStreamRequestSchema, { appends })));
  });
  fc.assert(property, seeded);
});

test("results are read as the generated code wrote them", () => {
  const result = fc.record({ seq: number, epochMs: number, duplicate: fc.boolean() });
  const property = fc.property(fc.array(result), (results) => {
    expect(decodeResults(Buffer.from(encode(AppendStreamResponseSchema, { results })))).toEqual(results);
  });
  fc.assert(property, seeded);
});

test.for([SubscribeResponseSchema, SubscribeInboxResponseSchema])(
  "$name is read as the generated code reads it, past unknown fields",
  (schema) => {
    const message = fc.record({
      seq: number,
      epochMs: number,
      kind: fc.nat(),
      sender: name,
      body,
      deleted: fc.boolean(),
    });
    const delivery = fc.record({
      room: name,
      messages: fc.array(message),
      deletedSeqs: fc.array(number),
      caughtUp: fc.boolean(),
    });
    const unknownField = Buffer.from([0x98, 0x06, 1]); // field 99
    const property = fc.property(delivery, (fields) => {
      const frame = Buffer.concat([unknownField, encode(schema, fields)]);
      const { room, messages, deletedSeqs, caughtUp } = decode(schema, frame);
      expect(decodeDelivery(frame)).toMatchObject({ room, messages, deletedSeqs, caughtUp });
    });
    fc.assert(property, seeded);
  },
);

test("a page is read as the generated code reads it", () => {
  const reactions = fc.array(fc.record({ body: fc.uint8Array(), count: number, ownSeq: number }), {
    maxLength: 3,
  });
  const page = fc.record({
    messages: fc.array(fc.record({ seq: number, sender: name, body, reactions })),
    headSeq: number,
    hasMore: fc.boolean(),
    trimmedThroughSeq: number,
  });
  const property = fc.property(page, (fields) => {
    const frame = encode(FetchResponseSchema, fields);
    expect(decodePage(frame)).toEqual(decode(FetchResponseSchema, frame));
  });
  fc.assert(property, seeded);
});

test("a page that is cut short inside a message is an error", () => {
  const frame = encode(FetchResponseSchema, { messages: [{ reactions: [{ body: "yes" }] }] });
  for (let length = 2; length < frame.length; length++)
    expect(() => decodePage(frame.subarray(0, length))).toThrow(RangeError);
});
