import { crc32 } from "node:zlib";
import { FieldWriter } from "@postroom/contracts/coding/field-writer";
import { type ChatMessage, NO_MENTIONS } from "../../rules/room.js";
import { MESSAGE_TAG as TAG } from "../../wire/message-frame.js";
import { corrupt } from "../damage.js";
import { Columns } from "./columns.js";
import { NAME_SEPARATOR } from "./sql/names.js";

/** About what a message takes on the wire beside its texts. */
const MESSAGE_BYTES = 32;

export const rowWriter = new FieldWriter();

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

/** As a postroom.chat.v1.Message. The generated codec would take longer, as it needs the sender as a string. */
export function encodeRow(row: MessageRow): Uint8Array {
  return rowWriter.encode(writeRow, row, 0);
}

/** A deleted one is marked, and has no body and no mentions. */
export function writeRow(writer: FieldWriter, row: MessageRow): void {
  writer.uint64(TAG.seq, row.seq);
  writer.int64(TAG.epochMs, row.epochMs);
  writer.uint32(TAG.kind, row.kind);
  writer.bytes(TAG.sender, row.sender);
  if (row.deleted) writer.bool(TAG.deleted, true);
  else writer.bytes(TAG.body, row.body);
  if (row.silent) writer.bool(TAG.silent, true);
  if (row.replacesSeq) writer.uint64(TAG.replacesSeq, row.replacesSeq);
  if (row.parentSeq) writer.uint64(TAG.parentSeq, row.parentSeq);
  if (row.reactsToSeq) writer.uint64(TAG.reactsToSeq, row.reactsToSeq);
  if (!row.deleted) for (const name of mentionsOf(row)) writer.string(TAG.mentions, name);
}

function mentionsOf({ mentions }: MessageRow): readonly string[] {
  return mentions.length > 0 ? mentions.toString().split(NAME_SEPARATOR) : NO_MENTIONS;
}
