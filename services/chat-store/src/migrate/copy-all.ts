import { isDeepStrictEqual } from "node:util";
import { inParallel } from "@postroom/shared/in-parallel";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { storedBytes, storedCount } from "@postroom/shared/room-size";
import { quote } from "@postroom/shared/text";
import { roomPages } from "../read/list-rooms.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Totals } from "./migration-record.js";
import { RoomCopier } from "./room-copier.js";
import type { Source, SourceRecord, SourceRoom } from "./source.js";
import { EVERY_ROOM } from "./storage-source.js";

/** Their reads share round trips, and their writes share flushes. */
const ROOMS_AT_ONCE = 512;

export interface Observer {
  readonly signal: AbortSignal;
  /** `writtenBytes` is about how much this run has written. It rises within a large room too. */
  progress(totals: Readonly<Totals>, writtenBytes: number): void;
  /** Hears of each thing that the totals count as a problem. */
  problem(text: string): void;
}

/** Copies whatever the target lacks, and checks all of it against the source. Damage in the source stops nothing. */
export async function copyAll(source: Source, target: ChatStorage, observer: Observer): Promise<Totals> {
  const { signal } = observer;
  const totals: Totals = { rooms: 0, markers: 0, messages: 0, bodyBytes: 0, records: 0, problems: 0 };
  let writtenBytes = 0;
  const processed = (bytes: number): void => {
    writtenBytes += bytes;
    observer.progress(totals, writtenBytes);
  };
  const report = (problem: string): void => {
    totals.problems++;
    observer.problem(problem);
  };
  const copier = new RoomCopier(target, { signal, processed, turn: async () => signal.throwIfAborted() });

  const copyRoom = async ({ name, open }: SourceRoom): Promise<void> => {
    try {
      const room = await open();
      if (!room) return;
      await copier.copy(room);
      count(room, totals);
      const [loss] = (await source.losses?.(room)) ?? [];
      if (loss) report(`the room ${quote(name)} is copied as it is, but: ${loss}`);
    } catch (error) {
      if (!isRefusal(error, "STORE_CORRUPT")) throw error;
      report(`the damaged room ${quote(name)} is left out: ${error.detail}`);
    }
    processed(0);
  };
  await inParallel(source.rooms(), ROOMS_AT_ONCE, copyRoom);
  await checkRoomCount(target, totals.rooms + totals.markers);

  for await (const page of source.records()) {
    signal.throwIfAborted();
    const copies = page.map(async (record) => {
      if (record instanceof Refusal) return report(`a damaged record is left out: ${record.detail}`);
      await copyRecord(target, record);
      totals.records++;
    });
    await Promise.all(copies);
    processed(0);
  }
  return totals;
}

function count({ state }: RoomView, totals: Totals): void {
  totals[state.destroyed ? "markers" : "rooms"]++;
  totals.messages += storedCount(state);
  totals.bodyBytes += storedBytes(state);
}

async function checkRoomCount(target: ChatStorage, copied: number): Promise<void> {
  let found = 0;
  for await (const page of roomPages(target, EVERY_ROOM)) found += page.length;
  if (found !== copied)
    throw new Error(`the target lists ${found} rooms and markers, but ${copied} were copied`);
}

async function copyRecord({ records }: ChatStorage, [key, value]: SourceRecord): Promise<void> {
  // It is not written if an earlier run has copied it.
  await records.write(key, value, 0);
  if (!isDeepStrictEqual((await records.read(key))?.value, value))
    throw new Error(`the copy of the record ${quote(key)} differs from the source`);
}
