import { crc32 } from "node:zlib";
import { writeTagged } from "@postroom/contracts/varint";
import { type ChatMessage, NO_MENTIONS } from "../../rules/room.js";
import { MESSAGE_TAG as TAG } from "../../wire/message-frame.js";
import { corrupt } from "../damage.js";
import { NAME_SEPARATOR } from "./sql/names.js";

/*
 * Rows of `messages` in PostgreSQL's binary form: the count of columns (4), then each column's type (4), size (4) and
 * bytes. These are the offsets of the columns of fixed size, and of the first text's type.
 */
const AT = {
  seq: 12,
  epochMs: 28,
  crc: 44,
  kind: 60,
  silent: 70,
  deleted: 79,
  texts: 80,
} as const;
/** About what a message takes on the wire beside its body and its sender. */
const MESSAGE_BYTES = 32;

/** A message whose texts are still bytes, which is how they go out again. */
export interface MessageRow extends Omit<ChatMessage, "sender" | "key"> {
  readonly deleted: boolean;
  readonly sender: Buffer;
  readonly key: Buffer;
}

/** Checked rows from one seq towards another. It stops before `bytesMax` is passed, but gives at least one. */
export function parseRows(
  room: string,
  hex: string,
  fromSeq: number,
  toSeq: number,
  bytesMax: number,
): MessageRow[] {
  const page = Buffer.from(hex, "hex");
  const bigint = (at: number): number => page.readUInt32BE(at) * 2 ** 32 + page.readUInt32BE(at + 4);
  let end = 0;
  const nextText = (): Buffer => {
    const start = end + 8;
    end = start + page.readUInt32BE(end + 4);
    return page.subarray(start, end);
  };
  const isNull = (): boolean => {
    if (page.readInt32BE(end + 4) >= 0) return false;
    end += 8;
    return true;
  };
  const nextLink = (): number => {
    if (isNull()) return 0;
    end += 16;
    return bigint(end - 8);
  };
  const step = toSeq < fromSeq ? -1 : 1;
  const rows: MessageRow[] = [];
  for (let seq = fromSeq, bytes = 0; seq !== toSeq + step && bytes <= bytesMax; seq += step) {
    const at = end;
    if (at === page.length || bigint(at + AT.seq) !== seq) throw corrupt(room, `seq ${seq} is missing`, seq);
    end += AT.texts;
    const [sender, key, body] = [nextText(), nextText(), nextText()];
    const [replacesSeq, parentSeq, reactsToSeq] = [nextLink(), nextLink(), nextLink()];
    const names = isNull() ? undefined : nextText();
    bytes += MESSAGE_BYTES + sender.length + body.length + (names?.length ?? 0);
    if (bytes > bytesMax && rows.length > 0) break;
    if (crc32(body) !== bigint(at + AT.crc)) throw corrupt(room, `seq ${seq} is damaged`, seq);
    rows.push({
      seq,
      epochMs: bigint(at + AT.epochMs),
      replacesSeq,
      parentSeq,
      reactsToSeq,
      mentions: names?.toString().split(NAME_SEPARATOR) ?? NO_MENTIONS,
      kind: page.readInt16BE(at + AT.kind),
      silent: page[at + AT.silent] === 1,
      deleted: page[at + AT.deleted] === 1,
      sender,
      key,
      body,
    });
  }
  return rows;
}

export function messageOfRow({ deleted: _, sender, key, ...rest }: MessageRow): ChatMessage {
  return { ...rest, sender: sender.toString(), key: key.toString() };
}

/** Each as a postroom.chat.v1.Message, all in one buffer. A deleted one is marked, and has no body. */
export function encodeRows(rows: readonly MessageRow[]): Uint8Array[] {
  const bytesMax = rows.reduce(
    (sum, { sender, body, mentions }) =>
      mentions.reduce(
        (bytes, name) => bytes + 4 + 3 * name.length,
        sum + 2 * MESSAGE_BYTES + sender.length + body.length,
      ),
    0,
  );
  const target = Buffer.allocUnsafe(bytesMax);
  let at = 0;
  const writeBytes = (tag: number, bytes: Uint8Array): void => {
    at = writeTagged(target, at, tag, bytes.length);
    target.set(bytes, at);
    at += bytes.length;
  };
  return rows.map((row) => {
    const start = at;
    at = writeTagged(target, at, TAG.seq, row.seq);
    at = writeTagged(target, at, TAG.epochMs, row.epochMs);
    at = writeTagged(target, at, TAG.kind, row.kind);
    writeBytes(TAG.sender, row.sender);
    if (row.deleted) at = writeTagged(target, at, TAG.deleted, 1);
    else writeBytes(TAG.body, row.body);
    if (row.silent) at = writeTagged(target, at, TAG.silent, 1);
    if (row.replacesSeq) at = writeTagged(target, at, TAG.replacesSeq, row.replacesSeq);
    if (row.parentSeq) at = writeTagged(target, at, TAG.parentSeq, row.parentSeq);
    if (row.reactsToSeq) at = writeTagged(target, at, TAG.reactsToSeq, row.reactsToSeq);
    if (!row.deleted) for (const name of row.mentions) writeBytes(TAG.mentions, Buffer.from(name));
    return target.subarray(start, at);
  });
}
