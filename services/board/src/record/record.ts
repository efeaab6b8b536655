/** One key of a session's record. A later entry with the same key replaces it. */
export interface Entry {
  readonly key: string;
  readonly value: Uint8Array;
  /** The key is deleted. The value is still read back for as long as it is the newest entry. */
  readonly deleted?: boolean;
}

export interface Slice {
  readonly entries: readonly Entry[];
  /** The revision of the record when it was read. It rises with every entry, and is 0 before the first. */
  readonly revision: number;
}

export interface Snapshot extends Slice {
  /** No ordinal past this was ever stored. It matters only if there are no entries to show the newest one. */
  readonly usedOrdinalMax: number;
}

export interface Appended {
  /** How many entries, from the first, are stored. Fewer than all means that a rival wrote in between. */
  readonly count: number;
  readonly revision: number;
}

/** The record does not exist, and the store has no room to make it. Nothing was written. */
export class NoRoomForSession extends Error {
  override readonly name = "NoRoomForSession";
}

/**
 * One session's stored entries. They expire after retention_seconds, and the oldest go at
 * retention_bytes_max. A read gives all that was asked for or throws; it never ends early.
 */
export interface SessionRecord {
  /** Every registration, and at least the last `newest` posts. */
  restore(newest: number): Promise<Snapshot>;
  /** What was written after `revision`, in order. Undefined if the record no longer reaches back to it. */
  since(revision: number): Promise<Slice | undefined>;
  /** The posts after an ordinal, in order, a few at a time. */
  postsAfter(ordinal: number): AsyncIterable<readonly Entry[]>;
  /**
   * Stores entries in order, if the record is still at `revision`, and resolves once they are flushed.
   * `head` is the newest ordinal with them. If it throws NoRoomForSession, none is stored. After any
   * other error, any number from the first may be.
   */
  append(revision: number, entries: readonly Entry[], head: number): Promise<Appended>;
  /** Asks rival writers to let this one go next, or tells them that they need wait no longer. */
  wantTurn(wanted: boolean): void;
}

export interface RecordStore {
  /** False for the store that keeps nothing. */
  readonly durable: boolean;
  /** The largest value that can be stored. */
  readonly valueBytesMax: number;
  /** Does no I/O, and creates nothing. */
  record(session: string): SessionRecord;
  /** The sessions that have been written to. */
  sessions(): Promise<string[]>;
  /** Names a session that another process has written to. It is a hint, and may be missed. */
  onRivalWrite(listener: (session: string) => void): void;
  close(): Promise<void>;
}

/** An upper bound on what any store adds to the size of a value: its key, headers and framing. */
export const ENTRY_OVERHEAD_BYTES = 320;
