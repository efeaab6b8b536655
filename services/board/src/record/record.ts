import type { Progress } from "../model/board.js";
import type { IntakeMark } from "../model/intake-mark.js";

/** One key of a session's record. A later entry with the same key replaces it. */
export interface Entry {
  readonly key: string;
  readonly value: Uint8Array;
  /** The key is deleted. The value is still read back for as long as it is the newest entry. */
  readonly deleted?: boolean;
}

/** Reads give a few entries at a time, so that no record is ever in memory whole. */
type Parts<Part> = AsyncIterable<Part> | Iterable<Part>;

export interface Slice {
  readonly entries: readonly Entry[];
  /** The revision of the record with the last of them. It rises with every entry, and is 0 before the first. */
  readonly revision: number;
}

/** What has become of a record since some revision. */
export interface Sequel {
  /** What was written, in order. */
  readonly parts: Parts<Slice>;
  readonly revision: number;
  /** No post before this ordinal is left. Infinity if none at all is. */
  readonly floor: number;
}

/** What outlasts a session that an admin has deleted. */
export interface Deletion {
  /** How many times a session of this name has been deleted. */
  readonly count: number;
  /** The newest NATS message that it had taken in, so that none brings it back by coming again. */
  readonly intake?: IntakeMark | undefined;
}

export interface Snapshot {
  /** The entries of panes, agents, claims and tasks, their deletions, the stored index, and the newest event. */
  readonly standing: readonly Entry[];
  /** Every post past an ordinal, in order. It may give older ones too. */
  postsAfter(ordinal: number): Parts<readonly Entry[]>;
  readonly revision: number;
  /** The record's size, as retention_bytes_max counts it. */
  readonly bytes: number;
  /** No ordinal past this was ever stored, unless an entry shows it. */
  readonly usedOrdinalMax: number;
  readonly deletion: Deletion | undefined;
}

export interface Appended {
  /** How many entries, from the first, are stored. Fewer than all means that a rival wrote in between. */
  readonly count: number;
  readonly revision: number;
}

/** "too-large" means that the entries pass retention_bytes_max, as this store counts them. */
export type Creation = "created" | "exists" | "too-large";

/** The record does not exist, and the store has no room to make it. Nothing was written. */
export class NoRoomForSession extends Error {
  override readonly name = "NoRoomForSession";
}

/**
 * One session's stored entries. They expire after retention_seconds, and the oldest go at
 * retention_bytes_max. Those of tasks do not expire. A read gives all that was asked for or throws; it never ends early.
 */
export interface SessionRecord {
  restore(): Promise<Snapshot>;
  /** Undefined if the record no longer reaches back to `revision`, or has been deleted since. */
  since(revision: number): Promise<Sequel | undefined>;
  /**
   * Whether another process may have deleted or filled the record since `restore` began. If so, a read may
   * have failed for that reason alone, or have given parts of two records.
   */
  wasReplaced(): Promise<boolean>;
  /** The posts after an ordinal, in order, a few at a time. */
  postsAfter(ordinal: number): AsyncIterable<readonly Entry[]>;
  /** Those of the entries with these keys that it still has. */
  entriesAt(keys: readonly string[]): Promise<Entry[]>;
  /**
   * Stores entries in order, if the record is still at `revision`, and resolves once they are flushed.
   * `head` is the newest ordinal with them. If it throws NoRoomForSession, none is stored. After any
   * other error, any number from the first may be.
   */
  append(revision: number, entries: readonly Entry[], head: number): Promise<Appended>;
  /**
   * Makes the record from these entries, whole or not at all, unless there is one. Each has a key of its own,
   * and the posts and the events come in order. It throws NoRoomForSession as `append` does.
   */
  create(entries: readonly Entry[], head: number): Promise<Creation>;
  /**
   * Deletes the record, whole or not at all, and keeps how far the session had come. `known` is that as it
   * was last read. False if there is no record.
   */
  remove(known: Progress): Promise<boolean>;
  /** Asks rivals to hold back their writes, or tells them that they need wait no longer. */
  wantTurn(wanted: boolean): void;
}

/** Word that a pane has just made a call. */
export interface Sighting {
  readonly session: string;
  readonly paneId: string;
  /** The call shows only that it is alive, and not that it is doing anything. */
  readonly isPulse: boolean;
}

export interface RecordStore {
  /** False for the store that keeps nothing. */
  readonly durable: boolean;
  /** The largest value that can be stored. */
  readonly valueBytesMax: number;
  /** Does no I/O, and creates nothing. */
  record(session: string): SessionRecord;
  /** The sessions that have been written to, and not deleted since. */
  sessions(): Promise<string[]>;
  /** Drops what has expired, and deletes each session that has nothing left but remembers its newest ordinal. */
  sweep(): Promise<void>;
  /** When the oldest of a session's entries of tasks was written, or Infinity if it has none. */
  oldestTaskMs(session: string): Promise<number>;
  /** Names a session that another process has written to. It is a hint, and may be missed. */
  onRivalWrite(listener: (session: string) => void): void;
  /** Passes a sighting to the other processes without storing it. It may be missed. */
  shareSighting(sighting: Sighting): void;
  onRivalSighting(listener: (sighting: Sighting) => void): void;
  close(): Promise<void>;
}

/** About the most that one part of a read holds. It is small because many sessions may be reading at once. */
export const READ_PART_BYTES = 256 * 1024;

/** An upper bound on what any store adds to the size of a value: its key, headers and framing. */
export const ENTRY_OVERHEAD_BYTES = 320;
