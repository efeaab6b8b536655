import { OutdatedView } from "../../outdated-view.js";
import type { HistoryPage, RoomView, TimelineRange } from "../../room-view.js";
import type { ErasedMentions } from "./erased-mentions.js";
import type { LinkIndex, Responses } from "./link-index.js";
import type { LinkedSeqs } from "./linked-seqs.js";
import { erasedRow } from "./row.js";
import type { RowLog } from "./row-log.js";
import { SeqBitmap, type SeqTest } from "./seq-bitmap.js";
import { deletedTimelineMessage, timelineMessage } from "./timeline-message.js";

/** The edit lists of messages that lie no further apart are read as one range. */
const RUN_GAP_MAX = 64;

/** What a timeline is read from. A part is undefined if the room has nothing in it. */
export interface TimelineParts {
  readonly room: Pick<RoomView, "name" | "state" | "editLists">;
  readonly rows: RowLog;
  readonly deleted: SeqBitmap | undefined;
  readonly erased: SeqBitmap | undefined;
  readonly erasedMentions: ErasedMentions | undefined;
  readonly linked: LinkedSeqs | undefined;
  readonly links: LinkIndex | undefined;
}

/** See `RoomView.timeline`. `partsNow` gives the parts for the room's state at its call. */
export async function readTimeline(
  partsNow: () => TimelineParts,
  range: TimelineRange,
  bytesMax: number,
): Promise<HistoryPage> {
  if (range.first > range.last) return { messages: [], hasMore: false };
  for (;;) {
    const { room } = partsNow();
    const { deletedCount } = room.state;
    const seqs = await seqsOf(partsNow(), range, range.limit + 1);
    const { messages, anyDeleted } = await messagesOf(partsNow, seqs.slice(0, range.limit), range, bytesMax);
    // A message of this page may have been deleted after it was chosen.
    if (range.skipDeleted && anyDeleted && room.state.deletedCount !== deletedCount) continue;
    return { messages, hasMore: messages.length < seqs.length };
  }
}

async function seqsOf(
  { deleted, linked, links }: TimelineParts,
  range: TimelineRange,
  limit: number,
): Promise<number[]> {
  if (range.parentSeq > 0) return links?.replies(range, limit) ?? [];
  const skipped = [await linked?.bitmap(), range.skipDeleted ? deleted : undefined].filter(
    (set) => set !== undefined,
  );
  const [fromSeq, toSeq] = range.newestFirst ? [range.last, range.first] : [range.first, range.last];
  return SeqBitmap.outside(skipped, fromSeq, toSeq, limit);
}

async function messagesOf(
  partsNow: () => TimelineParts,
  seqs: readonly number[],
  { first, viewer }: TimelineRange,
  bytesMax: number,
): Promise<{ messages: Uint8Array[]; anyDeleted: boolean }> {
  if (seqs.length === 0) return { messages: [], anyDeleted: false };
  const responses = await partsNow().links?.responses(seqs, viewer);
  const unmention = await partsNow().erasedMentions?.between(Math.min(...seqs), Math.max(...seqs));
  // Those may have taken many turns. What follows takes none, so no scrub can come between the bitmaps and the rows.
  const parts = partsNow();
  const { room } = parts;
  if (first < room.state.firstSeq) throw new OutdatedView(room.name, "trimmed");
  const isErased = await parts.erased?.among(seqs);
  const isDeleted = await parts.deleted?.among(seqs);
  const editedSeqs = await newestEdits(parts, seqs, responses, isDeleted);
  const rowOf = parts.rows.picker();
  const messages: Uint8Array[] = [];
  let bytes = 0;
  for (const [index, seq] of seqs.entries()) {
    // Most rows are at hand, and an await for each would be a good part of a page's time.
    const picked = rowOf(seq);
    const row = picked instanceof Promise ? await picked : picked;
    const editedSeq = editedSeqs.get(seq);
    const editRow = editedSeq ? rowOf(editedSeq) : undefined;
    const edit =
      editedSeq && editRow
        ? { seq: editedSeq, row: editRow instanceof Promise ? await editRow : editRow }
        : undefined;
    const message = isDeleted?.(seq)
      ? deletedTimelineMessage(isErased?.(seq) ? erasedRow(row, room.state) : row, responses?.[index])
      : timelineMessage(unmention?.(row, seq) ?? row, edit, responses?.[index]);
    // A large row counts even if little of it is shown, which bounds what a page reads.
    bytes += Math.max(message.length, row.length);
    if (bytes > bytesMax && index > 0) break;
    messages.push(message);
  }
  return { messages, anyDeleted: isDeleted !== undefined && seqs.some(isDeleted) };
}

/** By original that is not deleted: its newest edit that is not deleted. */
async function newestEdits(
  { room, deleted }: TimelineParts,
  seqs: readonly number[],
  responses: ReadonlyArray<Responses | undefined> | undefined,
  isDeleted: SeqTest | undefined,
): Promise<Map<number, number | undefined>> {
  const newest = new Map<number, number | undefined>();
  if (room.state.silentCount === room.state.reactionCount) return newest;
  const lastEdits = seqs.map((_, index) => responses?.[index]?.counts[4] ?? 0);
  const isTakenBack = await deleted?.among(lastEdits.filter((edit) => edit > 0));
  const unknown = new Set<number>();
  for (const [index, seq] of seqs.entries()) {
    const edit = lastEdits[index];
    if (isDeleted?.(seq)) continue;
    if (edit && !isTakenBack?.(edit)) newest.set(seq, edit);
    else unknown.add(seq);
  }
  const found = await Promise.all(nearbySpans(unknown).map((run) => room.editLists(...run)));
  const lists = found.flat().filter(({ seq }) => unknown.has(seq));
  const isLastTakenBack = await deleted?.among(lists.flatMap(({ edits }) => edits.slice(-1)));
  for (const { seq, edits } of lists) {
    const test = isLastTakenBack?.(edits.at(-1) ?? 0) ? await deleted?.among(edits) : undefined;
    newest.set(
      seq,
      edits.findLast((edit) => !test?.(edit)),
    );
  }
  return newest;
}

function nearbySpans(seqs: Iterable<number>): Array<[firstSeq: number, lastSeq: number]> {
  const runs: Array<[number, number]> = [];
  for (const seq of [...seqs].sort((a, b) => a - b)) {
    const run = runs.at(-1);
    if (run && seq - run[1] <= RUN_GAP_MAX) run[1] = seq;
    else runs.push([seq, seq]);
  }
  return runs;
}
