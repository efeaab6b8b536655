import { fieldBytes, varintBytes, writeTagged } from "@postroom/contracts/varint";
import { REACTION_TAG, MESSAGE_TAG as TAG } from "../../../wire/message-frame.js";
import { ownSeqOf, type Responses } from "./link-index.js";
import { encodedAsDeleted, encodedMessage, outlineOf, type Row } from "./row.js";

/** The most that a tag and a number take. */
const NUMBER_BYTES_MAX = 9;
const LOOP_BYTES_MAX = 64;

export interface Edit {
  readonly seq: number;
  readonly row: Row;
}

/** A deleted message as a timeline shows it, as an encoded postroom.chat.v1.Message. */
export function deletedTimelineMessage(row: Row, responses: Responses | undefined): Uint8Array {
  const message = encodedAsDeleted(row);
  if (!responses) return message;
  const target = Buffer.allocUnsafe(message.length + 2 * NUMBER_BYTES_MAX);
  target.set(message);
  return target.subarray(0, writeReplies(target, message.length, responses));
}

/** The same for one that is not deleted. */
export function timelineMessage(
  row: Row,
  edit: Edit | undefined,
  responses: Responses | undefined,
): Uint8Array {
  if (!edit && !responses) return encodedMessage(row);
  const own = outlineOf(row);
  const bodyRow = edit?.row ?? row;
  const { bodyAt, bodyEnd } = edit ? outlineOf(edit.row) : own;
  let bytesMax =
    row.length - own.messageAt - (own.bodyEnd - own.bodyAt) + (bodyEnd - bodyAt) + 3 * NUMBER_BYTES_MAX;
  for (const [body] of responses?.counts[3] ?? []) bytesMax += body.length + 4 * NUMBER_BYTES_MAX;
  const target = Buffer.allocUnsafe(bytesMax);
  let at = copy(target, 0, row, own.messageAt, own.bodyAt);
  at = copy(target, at, bodyRow, bodyAt, bodyEnd);
  at = copy(target, at, row, own.bodyEnd, row.length);
  if (edit) at = writeTagged(target, at, TAG.editedSeq, edit.seq);
  if (responses) at = writeReactions(target, writeReplies(target, at, responses), responses);
  return target.subarray(0, at);
}

/** Gives the offset after the bytes. A loop copies a few of them sooner than a call can begin. */
function copy(target: Buffer, offset: number, row: Row, start: number, end: number): number {
  if (end - start > LOOP_BYTES_MAX) return offset + row.copy(target, offset, start, end);
  let at = offset;
  for (let from = start; from < end; from++) target[at++] = row[from] ?? 0;
  return at;
}

function writeReplies(
  target: Buffer,
  at: number,
  { counts: [, replyCount, lastReplySeq] }: Responses,
): number {
  if (replyCount === 0) return at;
  return writeTagged(
    target,
    writeTagged(target, at, TAG.replyCount, replyCount),
    TAG.lastReplySeq,
    lastReplySeq,
  );
}

function writeReactions(target: Buffer, offset: number, responses: Responses): number {
  let at = offset;
  for (const [body, count] of responses.counts[3]) {
    const ownSeq = ownSeqOf(responses, body);
    const size = fieldBytes(body.length) + 1 + varintBytes(count) + (ownSeq ? 1 + varintBytes(ownSeq) : 0);
    at = writeTagged(target, writeTagged(target, at, TAG.reactions, size), REACTION_TAG.body, body.length);
    for (let index = 0; index < body.length; index++) target[at++] = body.charCodeAt(index);
    at = writeTagged(target, at, REACTION_TAG.count, count);
    if (ownSeq) at = writeTagged(target, at, REACTION_TAG.ownSeq, ownSeq);
  }
  return at;
}
