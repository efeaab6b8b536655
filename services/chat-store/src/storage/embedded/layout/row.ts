import { crc32 } from "node:zlib";
import { fromBinary } from "@bufbuild/protobuf";
import { MessageSchema } from "@postroom/contracts/chat";
import { fieldBytes, readVarint, varintBytes, writeTagged } from "@postroom/contracts/varint";
import { asErased } from "../../../rules/erasure.js";
import type { ChatMessage, Links } from "../../../rules/room.js";
import type { RoomState } from "../../../rules/room-state.js";
import { MESSAGE_TAG as TAG } from "../../../wire/message-frame.js";
import type { Allocate } from "./slabs.js";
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
const DELETED_FIELD = Uint8Array.of(TAG.deleted, 1);

export function encodeRow(message: ChatMessage): Row {
  return encodeRowInto(Buffer.allocUnsafe, message);
}

export function encodeRowInto(allocate: Allocate, message: ChatMessage): Row {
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
  const row = allocate(size);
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
  const { messageAt, bodyAt, bodyEnd, mentionsAt } = outlineOf(row);
  return Buffer.concat([row.subarray(messageAt, bodyAt), DELETED_FIELD, row.subarray(bodyEnd, mentionsAt)]);
}

/** The small fields that follow a row's body, and the offsets of the others, tags included. */
export interface Outline extends Links {
  readonly silent: boolean;
  readonly messageAt: number;
  readonly bodyAt: number;
  readonly bodyEnd: number;
  /** The row's size, if it has no mentions. */
  readonly mentionsAt: number;
}

export function outlineOf(row: Row): Outline {
  const messageAt = messageOffset(row);
  const reader = { pos: messageAt };
  while (row[reader.pos++] !== TAG.sender) readVarint(row, reader);
  const bodyAt = readVarint(row, reader) + reader.pos;
  reader.pos = bodyAt + 1;
  const bodyEnd = readVarint(row, reader) + reader.pos;
  reader.pos = bodyEnd;
  const silent = optionalNumber(row, reader, TAG.silent) > 0;
  const replacesSeq = optionalNumber(row, reader, TAG.replacesSeq);
  const parentSeq = optionalNumber(row, reader, TAG.parentSeq);
  const reactsToSeq = optionalNumber(row, reader, TAG.reactsToSeq);
  return { silent, replacesSeq, parentSeq, reactsToSeq, messageAt, bodyAt, bodyEnd, mentionsAt: reader.pos };
}

function optionalNumber(row: Row, reader: { pos: number }, tag: number): number {
  if (reader.pos >= row.length || row[reader.pos] !== tag) return 0;
  reader.pos++;
  return readVarint(row, reader);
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

/** All that stays of a row once it is erased. */
export function erasedRow(row: Row, state: RoomState): Row {
  return encodeRow(asErased(decodeRow(row), state));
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
  const rowAt = rowsIn(joined, count);
  return Array.from({ length: count }, (_, index) => rowAt(index));
}

/** As `splitRows`, for a reader that may want few of them. */
export function rowsIn(joined: Buffer, count: number): (index: number) => Row {
  const offsets = [0];
  for (let at = 0; offsets.length <= count; offsets.push(at))
    if (at + KEY_AT <= joined.length) at += joined.readUInt32LE(at + SIZE_AT);
  return (index) => joined.subarray(offsets[index], offsets[index + 1]);
}
