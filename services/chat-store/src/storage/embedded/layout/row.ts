import { crc32 } from "node:zlib";
import { MessageSchema } from "@postroom/contracts/chat";
import { decode } from "@postroom/contracts/codec";
import { FieldWriter } from "@postroom/contracts/coding/field-writer";
import { readVarint } from "@postroom/contracts/varint";
import { asErased } from "../../../rules/erasure.js";
import type { ChatMessage, Links } from "../../../rules/room.js";
import type { RoomState } from "../../../rules/room-state.js";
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
const DELETED_FIELD = Uint8Array.of(TAG.deleted, 1);

const passing = new FieldWriter();

export function encodeRow(message: ChatMessage): Row {
  return writeRow(passing, message);
}

/** The row shares its memory with the others of this writer. */
export function writeRow(writer: FieldWriter, message: ChatMessage): Row {
  const keyBytes = Buffer.byteLength(message.key);
  const row = writer.encode(writeMessage, message, KEY_AT + keyBytes);
  row.writeUInt32LE(row.length, SIZE_AT);
  row.writeUInt16LE(keyBytes, KEY_SIZE_AT);
  row.write(message.key, KEY_AT);
  row.writeUInt32LE(crc32(row.subarray(SIZE_AT)));
  return row;
}

/** Every row has the fields up to the body, even empty ones. Any others follow in the order of their numbers. */
function writeMessage(writer: FieldWriter, message: ChatMessage): void {
  writer.uint64(TAG.seq, message.seq);
  writer.int64(TAG.epochMs, message.epochMs);
  writer.uint32(TAG.kind, message.kind);
  writer.string(TAG.sender, message.sender);
  writer.bytes(TAG.body, message.body);
  if (message.silent) writer.bool(TAG.silent, true);
  if (message.replacesSeq) writer.uint64(TAG.replacesSeq, message.replacesSeq);
  if (message.parentSeq) writer.uint64(TAG.parentSeq, message.parentSeq);
  if (message.reactsToSeq) writer.uint64(TAG.reactsToSeq, message.reactsToSeq);
  for (const member of message.mentions) writer.string(TAG.mentions, member);
}

/** Whether a row passes its checksum and holds `seq`. The functions below need a row that does. */
export function isIntact(row: Row, seq: number): boolean {
  return row.length > KEY_AT && row.readUInt32LE() === crc32(row.subarray(SIZE_AT)) && hasSeq(row, seq);
}

/** The same for a row whose bytes are known to be as they were made. */
export function hasSeq(row: Row, seq: number): boolean {
  return !isDamagedRow(row) && readVarint(row, { pos: messageOffset(row) + 1 }) === seq;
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
  const { seq, epochMs, kind, sender, body, silent, replacesSeq, parentSeq, reactsToSeq, mentions } = decode(
    MessageSchema,
    row.subarray(at),
  );
  const key = row.toString("utf8", KEY_AT, at);
  return { seq, epochMs, kind, sender, body, key, silent, replacesSeq, parentSeq, reactsToSeq, mentions };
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
  return row.length <= KEY_AT;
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
