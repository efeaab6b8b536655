// Some code names the fields of a message one by one, and would skip a new one. These tests fill every
// field that the descriptors name, so a field that is added to the contract fails here until that code has it.

import { create, fromBinary, ScalarType, toBinary } from "@bufbuild/protobuf";
import * as chat from "@postroom/contracts/chat";
import { expect, test } from "vitest";
import { encodeAppend } from "../../packages/client/src/chat/encode-append.js";
import { CURSOR, MESSAGE, passedOn } from "../../packages/client/src/passed-on.js";
import { decode } from "../../packages/client/src/plain.js";
import {
  decodeRow,
  encodedAsDeleted,
  encodedMessage,
  encodeRow,
} from "../../services/chat-store/src/storage/embedded/layout/row.js";

/** A message in which no field has its default, and no two have the same value. */
function filled(schema, except = []) {
  const fields = schema.fields.filter(({ localName }) => !except.includes(localName));
  return create(schema, Object.fromEntries(fields.map((field) => [field.localName, fieldValue(field)])));
}

function fieldValue(field) {
  if (field.fieldKind === "map") return { key: itemValue(field) };
  return field.fieldKind === "list" ? [itemValue(field), itemValue(field)] : itemValue(field);
}

function itemValue({ message, scalar, number, name }) {
  if (message) return filled(message);
  if (scalar === ScalarType.STRING) return `${name} é`;
  if (scalar === ScalarType.BYTES) return Buffer.from(name);
  if (scalar === ScalarType.BOOL) return true;
  return [ScalarType.UINT64, ScalarType.INT64].includes(scalar) ? 2n ** 40n + BigInt(number) : 300 + number;
}

const encoded = (schema, message) => Buffer.from(toBinary(schema, create(schema, message)));
const read = (schema, bytes) => fromBinary(schema, Buffer.from(bytes));
/** As the typed client's callers and the rules have it. */
const plain = (schema, except) => decode(schema, encoded(schema, filled(schema, except)));

test("every field of an append leaves the client", () => {
  const { trace, ...message } = plain(chat.AppendRequestSchema);
  const frame = encodeAppend(message, "spare", trace);
  const expected = filled(chat.AppendRequestSchema);
  expect(read(chat.AppendStreamRequestSchema, frame).appends).toEqual([expected]);
});

test("every field of a frame of Subscribe is in those of SubscribeInbox, by which the client reads both", () => {
  const frame = encoded(chat.SubscribeResponseSchema, filled(chat.SubscribeResponseSchema));
  expect(decode(chat.SubscribeInboxResponseSchema, frame)).toMatchObject(plain(chat.SubscribeResponseSchema));
});

test("a row keeps every field of a message, but for those that later commits decide", () => {
  const stored = filled(chat.MessageSchema, [
    "deleted",
    "editedSeq",
    "replyCount",
    "lastReplySeq",
    "reactions",
  ]);
  const { deleted, editedSeq, replyCount, lastReplySeq, reactions, ...message } = {
    ...plain(chat.MessageSchema),
    key: "key",
  };
  const row = encodeRow(message);
  expect(read(chat.MessageSchema, encodedMessage(row))).toEqual(stored);
  expect(decodeRow(row)).toEqual(message);
  expect(read(chat.MessageSchema, encodedAsDeleted(row))).toEqual({
    ...stored,
    deleted: true,
    body: new Uint8Array(),
    mentions: [],
  });
});

test("every field of a message or a cursor is known when one is passed on as a request", () => {
  expect(passedOn(plain(chat.MessageSchema), MESSAGE)).toEqual({});
  expect(Object.keys(passedOn(plain(chat.CursorSchema), CURSOR))).toEqual(["room", "member"]);
});

test.for([
  [chat.CallStreamRequestSchema, chat.CarriedCallSchema, ["id", "oneof", "trace"]],
  [chat.CallStreamResponseSchema, chat.CarriedAnswerSchema, ["id", "oneof"]],
])(
  "a frame of CallStream holds nothing but the envelopes that are written by hand",
  ([frame, envelope, members]) => {
    expect(frame.fields.map(({ message }) => message)).toEqual([envelope]);
    expect(envelope.members.map(({ kind, name }) => (kind === "oneof" ? kind : name))).toEqual(members);
  },
);
