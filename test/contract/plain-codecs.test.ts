import { create, fromBinary, ScalarType, toBinary } from "@bufbuild/protobuf";
import * as chat from "@postroom/contracts/chat";
import { decode, encode } from "@postroom/contracts/codec";
import fc from "fast-check";
import { expect, test } from "vitest";

const SCHEMAS = new Set(chat.ChatStoreService.methods.flatMap(({ input, output }) => [input, output]));

const text = fc.oneof(fc.string({ maxLength: 60, size: "max" }), fc.string({ unit: "binary" }));
const ofAnyLength = (bits) =>
  fc
    .tuple(fc.bigInt(0n, 2n ** 53n - 1n), fc.nat(53))
    .map(([value, shift]) => BigInt.asUintN(bits, value >> BigInt(shift)));
const SCALARS = {
  [ScalarType.STRING]: text,
  [ScalarType.BYTES]: fc.oneof(
    fc.uint8Array(),
    fc.nat(20_000).map((size) => new Uint8Array(size).fill(size)),
  ),
  [ScalarType.BOOL]: fc.boolean(),
  [ScalarType.UINT32]: ofAnyLength(32).map(Number),
  [ScalarType.UINT64]: ofAnyLength(64),
  [ScalarType.INT64]: fc.oneof(
    ofAnyLength(64),
    ofAnyLength(64).map((value) => -value),
  ),
};

function anyMessage({ members }) {
  const fields = members.map((member) => [member.localName, anyValue(member)]);
  return fc.record(Object.fromEntries(fields), { requiredKeys: [], noNullPrototype: true });
}

function anyValue(member) {
  if (member.kind === "oneof")
    return fc.oneof(
      ...member.fields.map((one) => anyValue(one).map((value) => ({ case: one.localName, value }))),
    );
  const item = member.message ? anyMessage(member.message) : SCALARS[member.scalar];
  if (member.fieldKind === "map") return fc.dictionary(fc.constantFrom("", "a", "é"), item);
  return member.fieldKind === "list" ? fc.array(item, { maxLength: 3 }) : item;
}

/** A message of protobuf-es in the plain form. Bytes are text, which is far quicker to compare. */
function plain(value, bytes = (given) => Buffer.from(given).toString("latin1")) {
  if (typeof value === "bigint") return Number(value);
  if (value instanceof Uint8Array) return bytes(value);
  if (Array.isArray(value)) return value.map((item) => plain(item, bytes));
  if (typeof value !== "object") return value;
  const isField = ([key, field]) =>
    key !== "$typeName" && !(field.constructor === Object && "case" in field && !field.case);
  return Object.fromEntries(
    Object.entries(value)
      .filter(isField)
      .map(([key, field]) => [key, plain(field, bytes)]),
  );
}

/** A varint, eight bytes, a string, a group inside a group, and four bytes, in fields from 100 on. */
const UNKNOWN_FIELDS = Buffer.from(
  "a00601 a9060102030405060708 b2060161 bb06c306a00601c406bc06 cd0601020304".replaceAll(" ", ""),
  "hex",
);

test.for([...SCHEMAS])("$name is read and written as protobuf-es does it", (schema) => {
  const property = fc.property(anyMessage(schema), (fields) => {
    const message = create(schema, fields);
    const bytes = Buffer.concat([UNKNOWN_FIELDS, toBinary(schema, message)]);
    expect(plain(decode(schema, bytes))).toStrictEqual(plain(message));
    expect(
      plain(
        fromBinary(
          schema,
          encode(
            schema,
            plain(fields, (given) => given),
          ),
        ),
      ),
    ).toEqual(plain(message));
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a frame that is cut short is an error, unless the cut is between its fields", () => {
  const message = { seq: 300, epochMs: 2 ** 41, sender: "é", reactions: [{ body: Buffer.from("yes") }] };
  const frame = encode(chat.FetchResponseSchema, { messages: [message] });
  for (let length = 1; length < frame.length; length++)
    expect(() => decode(chat.FetchResponseSchema, frame.subarray(0, length))).toThrow(RangeError);
});

test.for([
  ["a name that is not UTF-8", "0a030a01ff", /utf-8/i],
  ["a field that overruns its message", "0a020a0161", /past the end/],
  ["a varint of eleven bytes", "10ffffffffffffffffffff01", /ten bytes/],
  ["a field numbered 0", "0001", /number 0/],
  ["a wire type that does not exist", "17", /wire type 7/],
  ["a group that ends as another", "131c", /wire type 4/],
  ["a group that never ends", "13", /past the end/],
  ["four bytes that are three", "15010203", /past the end/],
])("%s is an error", ([, hex, problem]) => {
  expect(() => decode(chat.AppendStreamRequestSchema, Buffer.from(hex, "hex"))).toThrow(problem);
});

test("numbers may come unpacked or past 2^53, a message in parts, and a name with a byte order mark", () => {
  const read = (schema, hex) => decode(schema, Buffer.from(hex, "hex"));
  expect(read(chat.EraseMessagesRequestSchema, "100110ffffffffffffffffff01").seqs).toEqual([1, 2 ** 64]);
  expect(read(chat.AckRequestSchema, "2a0208012a021002").landmark).toEqual({ seq: 1, epochMs: 2 });
  expect(read(chat.AckRequestSchema, "0a04efbbbf61").room).toBe("\ufeffa");
});

test("a message inside another may be given already encoded", () => {
  const messages = [{ seq: 1 }, { seq: 2, body: Buffer.alloc(20_000, 1) }];
  const encoded = messages.map((message) => encode(chat.MessageSchema, message));
  const [whole, joined] = [messages, encoded].map((given) =>
    encode(chat.FetchResponseSchema, { messages: given }),
  );
  expect(joined.equals(whole)).toBe(true);
});

test("a body that is kept pins no more of a large frame than was allowed, or than its own size", () => {
  const bodies = [400, 400, 400, 3000, 1, 400].map((size, index) => Buffer.alloc(size, index));
  const frame = encode(chat.FetchResponseSchema, { messages: bodies.map((body) => ({ body })) });
  const read = decode(chat.FetchResponseSchema, frame, 1000).messages.map(({ body }) => body);
  expect(read).toEqual(bodies);
  for (const body of read) expect(body.buffer.byteLength).toBeLessThanOrEqual(Math.max(1000, body.length));
});
