import { setImmediate as nextTurn } from "node:timers/promises";
import type { Db } from "@postroom/store/lmdb-file";
import type { Job } from "../compactor.js";
import { type Database, type Reads, transact } from "./database.js";
import { ID_CHARS } from "./ids.js";
import { decodePlace, NewPack, unpack } from "./packs.js";

/** One step reads this much in one turn of the event loop, and flushes it. */
const STEP_BYTES = 2 * 1024 * 1024;
const STEP_KEYS = 2048;
const PAST_ALL = Buffer.from([0xff]);
/** What LMDB adds to each entry. */
const ENTRY_BYTES = 12;
/** A value over half a page has whole pages of its own. */
const PAGE_BYTES = 4096;

/**
 * Copies what is live in LMDB to an empty database, in key order and in short steps. A key that is written after
 * the copy has passed it is copied again before that write returns, so there is nothing to catch up on at the end.
 *
 * Packs are not copied. Their values are packed again, which leaves behind every byte that no entry points to.
 */
export class FileCopy {
  readonly #source: Database;
  readonly #target: Db;
  readonly #droppedTables: ReadonlySet<string>;
  /** The keys before this one have been copied. */
  #position: Buffer = Buffer.from([0]);
  #failure: { readonly error: unknown } | undefined;

  /** `droppedTables` are the ids of destroyed rooms' tables, which are left out. */
  constructor(source: Database, target: Db, droppedTables: ReadonlySet<string>) {
    this.#source = source;
    this.#target = target;
    this.#droppedTables = droppedTables;
  }

  /** Copies everything, and then calls `finish` at a moment when both databases hold the same and neither is written. */
  async run(job: Job, finish: () => Promise<void>): Promise<void> {
    const source = this.#source;
    await source.betweenWrites(() => {
      source.watcher = (keys) => this.#copyAgain(keys);
    });
    let whole = false;
    try {
      while (!this.#position.equals(PAST_ALL) && !this.#failure) {
        await job.turn();
        job.processed(await this.#step());
      }
      whole = true;
    } finally {
      await source.betweenWrites(() => {
        source.watcher = undefined;
        return whole && !this.#failure ? finish() : undefined;
      });
    }
    if (this.#failure) throw this.#failure.error;
  }

  async #step(): Promise<number> {
    const { keys, end } = keysFrom(this.#source.reads, this.#position, this.#droppedTables);
    const { count, bytes, written } = this.#copySome(keys, 0);
    this.#position = keys[count] ?? end;
    await written;
    return bytes;
  }

  /** A failure here fails the copy, and not the write that was being followed. */
  async #copyAgain(changed: readonly Buffer[]): Promise<void> {
    const keys = changed.filter(
      (key) => key.compare(this.#position) < 0 && !skippedPrefix(key, this.#droppedTables),
    );
    try {
      for (let at = 0; at < keys.length && !this.#failure; ) {
        const { count, written } = this.#copySome(keys, at);
        at += count;
        await Promise.all([written, nextTurn()]);
      }
    } catch (error) {
      this.#failure ??= { error };
    }
  }

  /** Reads a step's worth of keys at once and queues their writes, so that the later of two copies is the newer. */
  #copySome(keys: readonly Buffer[], from: number): { count: number; bytes: number; written: Promise<void> } {
    const { reads } = this.#source;
    const step = { count: 0, bytes: 0 };
    if (keys.length === 0) return { ...step, written: Promise.resolve() };
    const written = transact(this.#target, (batch) => {
      // An import that is discarded takes its packs with it, so each has a pack of its own.
      const packs = new Map<string, NewPack>();
      const packOf = (tableId: string): NewPack => {
        const owner = reads.doesExist(Buffer.from(`s${tableId}`)) ? tableId : "";
        const pack = packs.get(owner) ?? new NewPack();
        packs.set(owner, pack);
        return pack;
      };
      for (const key of keys.slice(from, from + STEP_KEYS)) {
        if (step.bytes >= STEP_BYTES) break;
        const stored = reads.get(key);
        const packed = stored && spaceOf(key) === "t" && decodePlace(stored) && unpack(reads, stored);
        if (packed) batch.put(key, packOf(tableIdOf(key)).move(packed, stored));
        else if (stored) batch.put(key, stored);
        else batch.remove(key);
        step.count++;
        step.bytes += key.length + ((packed || stored)?.length ?? 0);
      }
      for (const pack of packs.values()) pack.writeTo(batch);
    });
    return { ...step, written };
  }
}

/** About the size of a copy, if every page of it were full. It reads no pack, and writes nothing. */
export async function bytesToCopy(
  source: Database,
  droppedTables: ReadonlySet<string>,
  job: Job,
): Promise<number> {
  let bytes = 0;
  for (let position: Buffer = Buffer.from([0]); !position.equals(PAST_ALL); ) {
    await job.turn();
    const { reads } = source;
    const { keys, end } = keysFrom(reads, position, droppedTables);
    for (const key of keys) {
      const stored = reads.getBinaryFast(key);
      if (!stored) continue;
      const { length } = stored;
      bytes += ENTRY_BYTES + key.length;
      bytes += length > PAGE_BYTES / 2 ? Math.ceil(length / PAGE_BYTES) * PAGE_BYTES : length;
      if (spaceOf(key) === "t") bytes += decodePlace(stored)?.size ?? 0;
    }
    position = end;
  }
  return bytes;
}

/** A step's worth of the keys to copy, and where the next step starts. */
function keysFrom(
  reads: Reads,
  start: Buffer,
  droppedTables: ReadonlySet<string>,
): { keys: Buffer[]; end: Buffer } {
  const keys: Buffer[] = [];
  let end: Buffer = PAST_ALL;
  for (const key of reads.getKeys({ start, limit: STEP_KEYS })) {
    const skipped = skippedPrefix(key, droppedTables);
    end = Buffer.concat(skipped ? [skipped, PAST_ALL] : [key, Buffer.from([0])]);
    if (skipped) break;
    keys.push(Buffer.from(key));
  }
  return { keys, end };
}

/** If a key is not to be copied, the start that it shares with the others like it. */
function skippedPrefix(key: Buffer, droppedTables: ReadonlySet<string>): Buffer | undefined {
  const space = spaceOf(key);
  if (space === "p") return key.subarray(0, 1);
  const dropped = (space === "t" || space === "x") && droppedTables.has(tableIdOf(key));
  return dropped ? key.subarray(0, 1 + ID_CHARS) : undefined;
}

/** `Tables` says what the first character of a key means. */
const spaceOf = (key: Buffer): string => String.fromCharCode(key[0] ?? 0);
const tableIdOf = (key: Buffer): string => key.toString("latin1", 1, 1 + ID_CHARS);
