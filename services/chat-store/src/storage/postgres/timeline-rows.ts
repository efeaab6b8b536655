import { fieldBytes, varintBytes, writeTagged } from "@postroom/contracts/varint";
import type { ReactionCount } from "../../rules/links.js";
import { REACTION_TAG, MESSAGE_TAG as TAG } from "../../wire/message-frame.js";
import type { HistoryPage } from "../room-view.js";
import { bigintAt, Columns } from "./columns.js";
import {
  checkBody,
  type MessageRow,
  missing,
  readRow,
  rowBytesMax,
  writeBytes,
  writeRow,
} from "./message-rows.js";

/** The most that the three numbers of a summary take on the wire, or a reaction beside its body. */
const NUMBERS_BYTES_MAX = 32;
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
  const rows: TimelineRow[] = [];
  while (columns.nextRow())
    rows.push({
      row: readRow(columns),
      editedSeq: columns.number(),
      replyCount: columns.number(),
      lastReplySeq: columns.number(),
      reactions: readReactions(columns),
    });

  const target = Buffer.allocUnsafe(rows.reduce((sum, one) => sum + timelineRowBytesMax(one), 0));
  const messages: Uint8Array[] = [];
  let start = 0;
  for (const one of rows) {
    const end = writeTimelineRow(target, start, one);
    if (end > bytesMax && messages.length > 0) break;
    // No stored message is of kind 0.
    if (one.row.kind === 0) throw missing(room, one.row.seq);
    checkBody(room, one.row, one.editedSeq || one.row.seq);
    messages.push(target.subarray(start, end));
    start = end;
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

function timelineRowBytesMax({ row, reactions }: TimelineRow): number {
  return reactions.reduce(
    (sum, { body }) => sum + NUMBERS_BYTES_MAX + body.length,
    rowBytesMax(row) + NUMBERS_BYTES_MAX,
  );
}

function writeTimelineRow(target: Buffer, start: number, one: TimelineRow): number {
  let at = writeRow(target, start, one.row);
  if (one.editedSeq) at = writeTagged(target, at, TAG.editedSeq, one.editedSeq);
  if (one.replyCount) at = writeTagged(target, at, TAG.replyCount, one.replyCount);
  if (one.lastReplySeq) at = writeTagged(target, at, TAG.lastReplySeq, one.lastReplySeq);
  for (const { body, count, ownSeq } of one.reactions) {
    const bytes = fieldBytes(body.length) + 1 + varintBytes(count) + (ownSeq ? 1 + varintBytes(ownSeq) : 0);
    at = writeTagged(target, at, TAG.reactions, bytes);
    at = writeBytes(target, at, REACTION_TAG.body, body);
    at = writeTagged(target, at, REACTION_TAG.count, count);
    if (ownSeq) at = writeTagged(target, at, REACTION_TAG.ownSeq, ownSeq);
  }
  return at;
}
