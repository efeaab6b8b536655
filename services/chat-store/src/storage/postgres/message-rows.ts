import { crc32 } from "node:zlib";
import { writeTagged } from "@postroom/contracts/varint";
import { type ChatMessage, NO_MENTIONS } from "../../rules/room.js";
import { MESSAGE_TAG as TAG } from "../../wire/message-frame.js";
import { corrupt } from "../damage.js";
import { Columns } from "./columns.js";
import { NAME_SEPARATOR } from "./sql/names.js";

/** About what a message takes on the wire beside its texts. */
const MESSAGE_BYTES = 32;

/** A message whose texts are still bytes, which is how they go out again. */
export interface MessageRow extends Omit<ChatMessage, "sender" | "key" | "mentions"> {
  readonly crc: number;
  readonly deleted: boolean;
  readonly sender: Buffer;
  readonly key: Buffer;
  /** Joined by NAME_SEPARATOR. */
  readonly mentions: Buffer;
}

/** Takes MESSAGE_COLUMNS. */
export function readRow(columns: Columns): MessageRow {
  return {
    seq: columns.number(),
    epochMs: columns.number(),
    crc: columns.number(),
    kind: columns.number(),
    silent: columns.number() === 1,
    deleted: columns.number() === 1,
    sender: columns.bytes(),
    key: columns.bytes(),
    body: columns.bytes(),
    replacesSeq: columns.number(),
    parentSeq: columns.number(),
    reactsToSeq: columns.number(),
    mentions: columns.bytes(),
  };
}

/** `seq` is the message whose body the row has. */
export function checkBody(room: string, { body, crc }: MessageRow, seq: number): void {
  if (crc32(body) !== crc) throw corrupt(room, `seq ${seq} is damaged`, seq);
}

export function missing(room: string, seq: number): Error {
  return corrupt(room, `seq ${seq} is missing`, seq);
}

/** Checked rows from one seq towards another. It stops before `bytesMax` is passed, but gives at least one. */
export function parseRows(
  room: string,
  hex: string,
  fromSeq: number,
  toSeq: number,
  bytesMax: number,
): MessageRow[] {
  const columns = new Columns(hex);
  const step = toSeq < fromSeq ? -1 : 1;
  const rows: MessageRow[] = [];
  for (let seq = fromSeq, bytes = 0; seq !== toSeq + step && bytes <= bytesMax; seq += step) {
    const row = columns.nextRow() ? readRow(columns) : undefined;
    if (row?.seq !== seq) throw missing(room, seq);
    bytes += MESSAGE_BYTES + row.sender.length + row.body.length + row.mentions.length;
    if (bytes > bytesMax && rows.length > 0) break;
    checkBody(room, row, seq);
    rows.push(row);
  }
  return rows;
}

export function messageOfRow(row: MessageRow): ChatMessage {
  const { seq, epochMs, kind, body, silent, replacesSeq, parentSeq, reactsToSeq } = row;
  const [sender, key, mentions] = [row.sender.toString(), row.key.toString(), mentionsOf(row)];
  return { seq, epochMs, kind, sender, body, key, silent, replacesSeq, parentSeq, reactsToSeq, mentions };
}

/** Each as a postroom.chat.v1.Message, all in one buffer. */
export function encodeRows(rows: readonly MessageRow[]): Uint8Array[] {
  const target = Buffer.allocUnsafe(rows.reduce((sum, row) => sum + rowBytesMax(row), 0));
  let at = 0;
  return rows.map((row) => {
    const start = at;
    at = writeRow(target, at, row);
    return target.subarray(start, at);
  });
}

/** No less than `writeRow` writes. */
export function rowBytesMax({ sender, body, mentions }: MessageRow): number {
  return 2 * MESSAGE_BYTES + sender.length + body.length + 2 * mentions.length;
}

/** Gives the offset after the row's fields. A deleted one is marked, and has no body and no mentions. */
export function writeRow(target: Buffer, start: number, row: MessageRow): number {
  let at = writeTagged(target, start, TAG.seq, row.seq);
  at = writeTagged(target, at, TAG.epochMs, row.epochMs);
  at = writeTagged(target, at, TAG.kind, row.kind);
  at = writeBytes(target, at, TAG.sender, row.sender);
  at = row.deleted ? writeTagged(target, at, TAG.deleted, 1) : writeBytes(target, at, TAG.body, row.body);
  if (row.silent) at = writeTagged(target, at, TAG.silent, 1);
  if (row.replacesSeq) at = writeTagged(target, at, TAG.replacesSeq, row.replacesSeq);
  if (row.parentSeq) at = writeTagged(target, at, TAG.parentSeq, row.parentSeq);
  if (row.reactsToSeq) at = writeTagged(target, at, TAG.reactsToSeq, row.reactsToSeq);
  if (!row.deleted)
    for (const name of mentionsOf(row)) at = writeBytes(target, at, TAG.mentions, Buffer.from(name));
  return at;
}

export function writeBytes(target: Buffer, start: number, tag: number, bytes: Uint8Array): number {
  const at = writeTagged(target, start, tag, bytes.length);
  target.set(bytes, at);
  return at + bytes.length;
}

function mentionsOf({ mentions }: MessageRow): readonly string[] {
  return mentions.length > 0 ? mentions.toString().split(NAME_SEPARATOR) : NO_MENTIONS;
}
