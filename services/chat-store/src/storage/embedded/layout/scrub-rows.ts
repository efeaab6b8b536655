import { asErased, isErased } from "../../../rules/erasure.js";
import type { Job } from "../../compactor.js";
import { blockEntry, seqsOfBlock } from "./block.js";
import { ErasedMentions } from "./erased-mentions.js";
import type { RoomEditor, RoomWithTable } from "./room-editor.js";
import { damagedRow, decodeRow, encodeRow, isIntact, type Row, splitRows } from "./row.js";
import { SeqBitmap } from "./seq-bitmap.js";
import { LETTER, type NewEntry } from "./table.js";

/** One edit covers no more than either. */
const STEP_BLOCKS = 512;
const STEP_BYTES = 1024 * 1024;

/** Removes the trimmed rows, and replaces those with anything erased by what readers get of them. */
export async function scrubRows(editor: RoomEditor, job: Job): Promise<void> {
  for (let from: string | undefined = "r"; from !== undefined; ) {
    const { due, next } = await findDue(editor, job, from);
    if (due.length > 0) {
      // A checkpoint may come between, so only what is read within the edit may be written back.
      await editor.edit(async (current) => {
        const entries: NewEntry[] = [];
        for (const key of due) entries.push(...(await scrubBlock(current, key)).entries);
        return { entries };
      });
    }
    from = next;
  }
}

/** The next blocks that must change. Reading them here also spares the edit from waiting for them. */
async function findDue(
  editor: RoomEditor,
  job: Job,
  from: string,
): Promise<{ due: string[]; next: string | undefined }> {
  const keys = await (await editor.read()).table.keys(from, "s", STEP_BLOCKS);
  const due: string[] = [];
  let bytes = 0;
  for (const key of keys) {
    if (bytes >= STEP_BYTES) return { due, next: key };
    await job.turn();
    const block = await scrubBlock(await editor.read(), key);
    if (block.entries.length === 0) continue;
    due.push(key);
    bytes += block.bytesRead;
  }
  return { due, next: keys.length < STEP_BLOCKS ? undefined : `${keys.at(-1)}\0` };
}

/** The writes that scrub one block: none, if it is clean. */
async function scrubBlock(
  { room, table }: RoomWithTable,
  key: string,
): Promise<{ entries: NewEntry[]; bytesRead: number }> {
  const { state } = room;
  const seqs = seqsOfBlock(key);
  // No read can find the rows under a damaged key, and any of them may be erased.
  if (!seqs || seqs.lastSeq < state.firstSeq) return { entries: [{ key, removed: true }], bytesRead: 0 };
  const { firstSeq, lastSeq, count } = seqs;
  const trimmed = Math.max(0, state.firstSeq - firstSeq);
  // Only erasures that the table has count, since the link index needs the rows of the others.
  const erased = await new SeqBitmap(room.name, table, LETTER.erased).between(firstSeq, lastSeq);
  const unmention = await new ErasedMentions(room.name, table).between(firstSeq, lastSeq);
  const touched =
    trimmed > 0 || unmention || Array.from({ length: count }).some((_, at) => erased(firstSeq + at));
  const [block] = touched ? await table.scan(key, `${key}\0`, 1) : [];
  if (!block) return { entries: [], bytesRead: 0 };

  const rows = splitRows(block.value, count).map((row, at): Row => {
    // A damaged size makes a row run on into its neighbours, which may be erased.
    if (!isIntact(row, firstSeq + at)) return damagedRow();
    const message = erased(firstSeq + at) ? decodeRow(row) : undefined;
    if (message && !isErased(message)) return encodeRow(asErased(message, state));
    return unmention?.(row, firstSeq + at) ?? row;
  });
  const kept = rows.slice(trimmed);
  const clean = Buffer.concat(kept).equals(block.value);
  const entries: NewEntry[] = clean ? [] : [{ key, removed: true }, blockEntry(lastSeq, kept)];
  return { entries, bytesRead: block.value.length };
}
