import { MessageSchema } from "@postroom/contracts/chat";
import { encode } from "@postroom/contracts/codec";
import type { HistoryPage, HistoryRange, RoomView } from "../storage/room-view.js";

/** Consecutive seqs, up or down, with both ends included. */
interface Run {
  readonly fromSeq: number;
  toSeq: number;
}

/** One page of encoded messages, each with its edited_seq. */
export async function historyPage(
  room: RoomView,
  range: HistoryRange,
  bytesMax: number,
): Promise<HistoryPage> {
  const { first, last, limit, newestFirst, skipDeleted } = range;
  if (first > last) return { messages: [], hasMore: false };
  const [fromSeq, endSeq, step] = newestFirst ? [last, first, -1] : [first, last, 1];
  const { deletedCount } = room.state;
  const left =
    skipDeleted && deletedCount > 0 ? await room.undeletedSeqs(fromSeq, endSeq, limit + 1) : undefined;
  const available = left?.length ?? last - first + 1;
  const count = Math.min(available, limit);
  const runs = left
    ? consecutiveRuns(left.slice(0, count), step)
    : [{ fromSeq, toSeq: fromSeq + step * (count - 1) }];
  const messages = await readRuns(room, runs, bytesMax);
  const seqAt = (index: number): number => left?.[index] ?? fromSeq + step * index;
  if (skipDeleted && room.state.deletedCount !== deletedCount) {
    // A message of this page may have been deleted after it was chosen.
    const still = await room.undeletedSeqs(fromSeq, endSeq, limit);
    if (messages.some((_, index) => still[index] !== seqAt(index))) return historyPage(room, range, bytesMax);
  }
  return { messages: await withEditedSeqs(room, messages, seqAt), hasMore: messages.length < available };
}

function consecutiveRuns(seqs: readonly number[], step: number): Run[] {
  const runs: Run[] = [];
  for (const seq of seqs) {
    const run = runs.at(-1);
    if (run?.toSeq === seq - step) run.toSeq = seq;
    else runs.push({ fromSeq: seq, toSeq: seq });
  }
  return runs;
}

async function readRuns(room: RoomView, runs: readonly Run[], bytesMax: number): Promise<Uint8Array[]> {
  const messages: Uint8Array[] = [];
  let bytes = 0;
  for (const { fromSeq, toSeq } of runs) {
    const read = await room.encodedMessages(fromSeq, toSeq, bytesMax - bytes);
    for (const message of read) {
      bytes += message.length;
      if (bytes > bytesMax && messages.length > 0) return messages;
      messages.push(message);
    }
    if (read.length <= Math.abs(toSeq - fromSeq)) break;
  }
  return messages;
}

async function withEditedSeqs(
  room: RoomView,
  messages: Uint8Array[],
  seqAt: (index: number) => number,
): Promise<Uint8Array[]> {
  if (room.state.silentCount === 0 || messages.length === 0) return messages;
  const seqs = messages.map((_, index) => seqAt(index));
  // Run by run, so that the lists of the deleted messages between them are not read.
  const runs = consecutiveRuns(
    seqs.toSorted((a, b) => a - b),
    1,
  );
  const lists = await Promise.all(runs.map(({ fromSeq, toSeq }) => room.editLists(fromSeq, toSeq)));
  await Promise.all(
    lists.flat().map(async ({ seq, edits }) => {
      if (room.state.deletedCount > 0 && (await room.isDeleted(seq))) return;
      const index = seqs.indexOf(seq);
      const editedSeq = await newestUndeleted(room, edits);
      if (editedSeq) messages[index] = withEditedSeq(messages[index] as Uint8Array, editedSeq);
    }),
  );
  return messages;
}

async function newestUndeleted(room: RoomView, edits: readonly number[]): Promise<number | undefined> {
  for (const seq of edits.toReversed())
    if (room.state.deletedCount === 0 || !(await room.isDeleted(seq))) return seq;
  return undefined;
}

function withEditedSeq(message: Uint8Array, editedSeq: number): Uint8Array {
  const edited = encode(MessageSchema, { editedSeq }, message.length);
  edited.set(message);
  return edited;
}
