import type { FieldWriter } from "@postroom/contracts/coding/field-writer";
import { PLAIN_CODECS } from "@postroom/contracts/gen/plain";
import type { ReactionCount } from "../../rules/links.js";
import { MESSAGE_TAG as TAG } from "../../wire/message-frame.js";
import type { HistoryPage } from "../room-view.js";
import { bigintAt, Columns } from "./columns.js";
import { checkBody, type MessageRow, missing, readRow, rowWriter, writeRow } from "./message-rows.js";

/** One of the viewer's own reactions: the place of its body, from 1 (4), and its seq (8). */
const OWN_BYTES = 12;

/** The row has the body of the edit, if there is one. */
interface TimelineRow {
  readonly row: MessageRow;
  readonly editedSeq: number;
  readonly replyCount: number;
  readonly lastReplySeq: number;
  readonly reactions: readonly ReactionCount[];
}

/** Checks and encodes the answer to `read_timeline`. It stops before `bytesMax` is passed, but gives at least one. */
export function encodeTimeline(room: string, hex: string, bytesMax: number): HistoryPage {
  const columns = new Columns(hex);
  const found = columns.nextRow() ? columns.number() : 0;
  const messages: Uint8Array[] = [];
  for (let bytes = 0; columns.nextRow(); ) {
    const row = readRow(columns);
    const [editedSeq, replyCount, lastReplySeq] = [columns.number(), columns.number(), columns.number()];
    const reactions = readReactions(columns);
    const message = rowWriter.encode(
      writeTimelineRow,
      { row, editedSeq, replyCount, lastReplySeq, reactions },
      0,
    );
    bytes += message.length;
    if (bytes > bytesMax && messages.length > 0) break;
    // No stored message is of kind 0.
    if (row.kind === 0) throw missing(room, row.seq);
    checkBody(room, row, editedSeq || row.seq);
    messages.push(message);
  }
  return { messages, hasMore: messages.length < found };
}

/** Takes the answer to `read_reactions`. */
export function parseReactions(hex: string): ReactionCount[] {
  const columns = new Columns(hex);
  return columns.nextRow() ? readReactions(columns) : [];
}

function readReactions(columns: Columns): ReactionCount[] {
  const [bodies, counts, own] = [columns.byteaArray(), columns.bigintArray(), columns.bytes()];
  const reactions = bodies.map((body, index) => ({ body, count: counts[index] ?? 0, ownSeq: 0 }));
  for (let at = 0; at < own.length; at += OWN_BYTES) {
    const reaction = reactions[own.readUInt32BE(at) - 1];
    if (reaction) reaction.ownSeq = bigintAt(own, at + 4);
  }
  return reactions;
}

function writeTimelineRow(writer: FieldWriter, one: TimelineRow): void {
  writeRow(writer, one.row);
  if (one.editedSeq) writer.uint64(TAG.editedSeq, one.editedSeq);
  if (one.replyCount) writer.uint64(TAG.replyCount, one.replyCount);
  if (one.lastReplySeq) writer.uint64(TAG.lastReplySeq, one.lastReplySeq);
  writer.messages(TAG.reactions, one.reactions, PLAIN_CODECS["postroom.chat.v1.Reaction"].write);
}
