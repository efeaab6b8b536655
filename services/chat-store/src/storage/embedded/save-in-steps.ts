import { setImmediate as nextTurn } from "node:timers/promises";
import type { Save } from "./tables.js";

/**
 * A transaction is put together in one turn of the event loop, which holds up every call. So a checkpoint is cut
 * into transactions of about this many entries, where a block of rows counts as several.
 */
const ENTRIES_PER_TRANSACTION = 128;
const ROWS_PER_ENTRY = 8;
/** A checkpoint waits for LMDB after this many rooms, which bounds the memory that it takes. */
const ROOMS_PER_WAIT = 1024;

/** Saves rooms in short transactions. One room's entries always share one. */
export async function saveInSteps<RoomSave extends Save>(
  names: readonly string[],
  saveOf: (name: string) => Promise<RoomSave>,
  write: (saves: RoomSave[]) => Promise<void>,
): Promise<void> {
  for (let at = 0; at < names.length; at += ROOMS_PER_WAIT) {
    const some = names.slice(at, at + ROOMS_PER_WAIT);
    const writes: Array<Promise<void>> = [];
    try {
      let saves: RoomSave[] = [];
      let entries = 0;
      for (const name of some) {
        if (saves.length === 0) await nextTurn();
        const save = await saveOf(name);
        saves.push(save);
        entries += entriesIn(save);
        if (entries < ENTRIES_PER_TRANSACTION && name !== some.at(-1)) continue;
        const writing = write(saves);
        // It is awaited below, and may have failed by then.
        writing.catch(() => {});
        writes.push(writing);
        [saves, entries] = [[], 0];
      }
    } finally {
      await Promise.allSettled(writes);
    }
    await Promise.all(writes);
  }
}

function entriesIn({ checkpoint }: Save): number {
  return checkpoint.entries.reduce(
    (sum, entry) => sum + 1 + ("parts" in entry ? entry.parts.length / ROWS_PER_ENTRY : 0),
    1 + checkpoint.cursors.length,
  );
}
