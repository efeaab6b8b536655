import { crc32 } from "node:zlib";
import { fromBinary, toBinary } from "@bufbuild/protobuf";
import { MessageSchema } from "@postroom/contracts/chat";
import { fieldBytes, readVarint, varintBytes, writeTagged } from "@postroom/contracts/varint";
import type { ChatMessage } from "../../../rules/room.js";
import { MESSAGE_TAG as TAG } from "../../../wire/message-frame.js";
import { NOBODY, speakerOf } from "./speakers.js";

/**
 * One stored message:
 *
 *     CRC-32 of the rest (4) | size of the row (4) | size of the key (2) | key | postroom.chat.v1.Message
 *
 * The last part goes to readers as it is, without being decoded.
 */
export type Row = Buffer;

const SIZE_AT = 4;
const KEY_SIZE_AT = 8;
const KEY_AT = 10;
/** Every row has the fields up to the body. Any others follow in the order of their numbers. */
const TAG_COUNT = 5;

export function encodeRow(message: ChatMessage): Row {
  const { seq, epochMs, kind, sender, body, key, silent, replacesSeq, parentSeq, reactsToSeq, mentions } =
    message;
  const keyBytes = Buffer.byteLength(key);
  const senderBytes = Buffer.byteLength(sender);
  const numberBytes =
    varintBytes(seq) +
    varintBytes(epochMs) +
    varintBytes(kind) +
    varintBytes(senderBytes) +
    varintBytes(body.length) +
    (silent ? 2 : 0) +
    (replacesSeq ? 1 + varintBytes(replacesSeq) : 0) +
    (parentSeq ? 1 + varintBytes(parentSeq) : 0) +
    (reactsToSeq ? 1 + varintBytes(reactsToSeq) : 0);
  let size = KEY_AT + keyBytes + TAG_COUNT + numberBytes + senderBytes + body.length;
  for (const member of mentions) size += fieldBytes(Buffer.byteLength(member));
  const row = Buffer.allocUnsafe(size);
  row.writeUInt32LE(row.length, SIZE_AT);
  row.writeUInt16LE(keyBytes, KEY_SIZE_AT);
  let at = KEY_AT + row.write(key, KEY_AT);
  at = writeTagged(row, at, TAG.seq, seq);
  at = writeTagged(row, at, TAG.epochMs, epochMs);
  at = writeTagged(row, at, TAG.kind, kind);
  at = writeTagged(row, at, TAG.sender, senderBytes);
  at += row.write(sender, at);
  at = writeTagged(row, at, TAG.body, body.length);
  row.set(body, at);
  at += body.length;
  if (silent) at = writeTagged(row, at, TAG.silent, 1);
  if (replacesSeq) at = writeTagged(row, at, TAG.replacesSeq, replacesSeq);
  if (parentSeq) at = writeTagged(row, at, TAG.parentSeq, parentSeq);
  if (reactsToSeq) at = writeTagged(row, at, TAG.reactsToSeq, reactsToSeq);
  for (const member of mentions) {
    at = writeTagged(row, at, TAG.mentions, Buffer.byteLength(member));
    at += row.write(member, at);
  }
  row.writeUInt32LE(crc32(row.subarray(SIZE_AT)));
  return row;
}

/** Whether a row passes its checksum and holds `seq`. The functions below need a row that does. */
export function isIntact(row: Row, seq: number): boolean {
  return (
    row.length > KEY_AT &&
    row.readUInt32LE() === crc32(row.subarray(SIZE_AT)) &&
    readVarint(row, { pos: messageOffset(row) + 1 }) === seq
  );
}

function messageOffset(row: Row): number {
  return KEY_AT + row.readUInt16LE(KEY_SIZE_AT);
}

/** The row's postroom.chat.v1.Message, without a copy. */
export function encodedMessage(row: Row): Uint8Array {
  return row.subarray(messageOffset(row));
}

/** The row's postroom.chat.v1.Message, marked as deleted and without its body and mentions. */
export function encodedAsDeleted(row: Row): Uint8Array {
  const message = fromBinary(MessageSchema, encodedMessage(row));
  return toBinary(MessageSchema, { ...message, body: new Uint8Array(), mentions: [], deleted: true });
}

/** Reads no more of the row than it must, as this runs for every message that is stored. */
export function speakerOfRow(row: Row): number {
  const reader = { pos: messageOffset(row) };
  while (row[reader.pos++] !== TAG.sender) readVarint(row, reader);
  const senderBytes = readVarint(row, reader);
  const senderAt = reader.pos;
  reader.pos += senderBytes + 1;
  const isSilent = row[readVarint(row, reader) + reader.pos] === TAG.silent;
  return isSilent || senderBytes === 0 ? NOBODY : speakerOf(row, senderAt, senderAt + senderBytes);
}

export function decodeRow(row: Row): ChatMessage {
  const at = messageOffset(row);
  const { seq, epochMs, kind, sender, body, silent, replacesSeq, parentSeq, reactsToSeq, mentions } =
    fromBinary(MessageSchema, row.subarray(at));
  return {
    seq: Number(seq),
    epochMs: Number(epochMs),
    kind,
    sender,
    body,
    key: row.toString("utf8", KEY_AT, at),
    silent,
    replacesSeq: Number(replacesSeq),
    parentSeq: Number(parentSeq),
    reactsToSeq: Number(reactsToSeq),
    mentions,
  };
}

/** Stands in for a row that is not intact. Its size is sound, so the rows stored after it can be found. */
export function damagedRow(): Row {
  const row = Buffer.alloc(KEY_AT);
  row.writeUInt32LE(row.length, SIZE_AT);
  return row;
}

export function isDamagedRow(row: Row): boolean {
  return row.length === KEY_AT;
}

/**
 * Cuts joined rows apart. It always gives `count` rows. If a size is damaged, the rows from there on fail
 * `isIntact`.
 */
export function splitRows(joined: Buffer, count: number): Row[] {
  const rows: Row[] = [];
  for (let at = 0; rows.length < count; ) {
    const end = at + KEY_AT <= joined.length ? at + joined.readUInt32LE(at + SIZE_AT) : at;
    rows.push(joined.subarray(at, end));
    at = end;
  }
  return rows;
}
