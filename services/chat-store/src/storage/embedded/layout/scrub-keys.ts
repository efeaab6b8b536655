import { runsOf } from "@postroom/shared/runs";
import { compareText } from "@postroom/shared/text";
import { isStandIn, standInFor } from "../../../rules/erasure.js";
import type { Job } from "../../compactor.js";
import { unlessDamaged } from "../../damage.js";
import { type KeySpace, RUNS, SINGLES, singleEntry } from "./key-index.js";
import { newRuns } from "./key-runs.js";
import type { KeyedSeq } from "./recent-keys.js";
import type { RoomEditor, RoomWithTable, TableEdit } from "./room-editor.js";
import type { StoredRoom } from "./stored-room.js";
import type { Entry, NewEntry } from "./table.js";

/** Stand-ins are random, so they are gathered and sorted. Each edit then touches one stretch of the table. */
const GATHERED_KEYS_MAX = 16_384;
const STAND_INS_PER_STEP = 512;
/** The erased seqs are read in stretches of this many. */
const STRETCH_SEQS = 16_384;

/** The writes that take sorted keys out of the runs. */
async function removalFromRuns({ room, table }: RoomWithTable, keys: readonly string[]): Promise<NewEntry[]> {
  const going = new Set(keys);
  const entries: NewEntry[] = [];
  let doneThrough = "";
  // Each key's run is looked up afresh, since a checkpoint may have split it.
  for (const key of keys) {
    if (compareText(key, doneThrough) <= 0) continue;
    const [run] = await table.scan(`K${key}`, "L", 1);
    if (!run) break;
    const kept = RUNS.keysIn(room.name, run).filter(([held]) => !going.has(held));
    entries.push({ key: run.key, removed: true }, ...newRuns(kept));
    doneThrough = run.key.slice(1);
  }
  return entries;
}

async function removalOfSingles(_: RoomWithTable, keys: readonly string[]): Promise<NewEntry[]> {
  return keys.map((key) => ({ key: `k${key}`, removed: true }));
}

/**
 * Takes the keys of erased and trimmed messages out of the index, and leaves stand-ins by which a late retry is
 * still known. Those of a destroyed room count as trimmed.
 */
export async function scrubKeys(editor: RoomEditor, job: Job): Promise<void> {
  for (const space of [RUNS, SINGLES]) {
    const removal = space === RUNS ? removalFromRuns : removalOfSingles;
    for (let from: string | undefined = space.from; from !== undefined; ) {
      const due: Due = await findDue(editor, job, space, from);
      if (due.damaged.length > 0)
        await editor.edit(async () => ({ entries: due.damaged.map((key) => ({ key, removed: true })) }));
      // A key goes only once its stand-in is there, so that a retry finds one of them at every moment.
      for (const standIns of runsOf(due.standIns, STAND_INS_PER_STEP, () => 1)) {
        await job.turn();
        await editor.edit(async (current) => withKeys(current, standIns));
      }
      for (const keys of due.steps) {
        await job.turn();
        await editor.edit(async (current) => ({ entries: await removal(current, keys) }));
      }
      from = due.next;
    }
  }
  await editor.edit(async ({ table }) => {
    const lastKeys = await Promise.all([RUNS, SINGLES].map(({ from, to }) => table.lastKey(from, to)));
    return { entries: [], greatestKey: greatestOf(lastKeys.map((key = "") => key.slice(1))) };
  });
}

interface Due {
  /** Sorted. */
  readonly standIns: KeyedSeq[];
  /** The keys that must go, in one list for each edit. */
  readonly steps: string[][];
  /** The entries that must go unread. */
  readonly damaged: string[];
  /** Where to go on from, unless this reached the end. */
  readonly next: string | undefined;
}

async function findDue(editor: RoomEditor, job: Job, space: KeySpace, from: string): Promise<Due> {
  const standIns: KeyedSeq[] = [];
  const steps: string[][] = [];
  const damaged: string[] = [];
  const isErased = erasedSeqs();
  let next: string | undefined = from;
  for (let gathered = 0; next !== undefined && gathered < GATHERED_KEYS_MAX; ) {
    await job.turn();
    const { room, table } = await editor.read();
    const { state } = room;
    const entries: Entry[] = await table.scan(next, space.to, space.entriesPerStep);
    const keys: string[] = [];
    for (const [key, seq] of entries.flatMap((entry) => keysOf(room, space, entry, damaged))) {
      if (!isStandIn(key) && (seq < state.firstSeq || (await isErased(room, seq)))) {
        keys.push(key);
        standIns.push([standInFor(key, state), seq]);
      }
    }
    if (keys.length > 0) steps.push(keys);
    gathered += keys.length;
    next = entries.length < space.entriesPerStep ? undefined : `${entries.at(-1)?.key}\0`;
  }
  return { standIns: standIns.sort(([a], [b]) => (a < b ? -1 : 1)), steps, damaged, next };
}

/** A marker gives up its damaged entries, so that destroying a room is a cure for any damage. */
function keysOf(room: StoredRoom, space: KeySpace, entry: Entry, damaged: string[]): KeyedSeq[] {
  try {
    return space.keysIn(room.name, entry);
  } catch (error) {
    if (!room.state.destroyed) throw error;
    unlessDamaged(error);
    damaged.push(entry.key);
    return [];
  }
}

/** A test for seqs in any order, which reads each stretch of the erased ones once. */
function erasedSeqs(): (room: StoredRoom, seq: number) => Promise<boolean> {
  const stretches = new Map<number, (seq: number) => boolean>();
  return async (room, seq) => {
    const first = seq - (seq % STRETCH_SEQS);
    const test = stretches.get(first) ?? (await room.erasedBetween(first, first + STRETCH_SEQS - 1));
    stretches.set(first, test);
    return test(seq);
  };
}

function withKeys({ greatestKey }: RoomWithTable, keys: readonly KeyedSeq[]): TableEdit {
  return {
    entries: keys.map(singleEntry),
    greatestKey: greatestOf([greatestKey, ...keys.map(([key]) => key)]),
  };
}

function greatestOf(keys: readonly string[]): string {
  return keys.reduce((greatest, key) => (compareText(key, greatest) > 0 ? key : greatest), "");
}
