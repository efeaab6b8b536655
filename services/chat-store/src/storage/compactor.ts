import type { RoomActivity } from "../rules/room.js";

/** One run of a long job on a store. */
export interface Job {
  readonly signal: AbortSignal;
  /** Awaited before each short step. It throws once the job is called off. */
  turn(): Promise<void>;
  /** Hears of bytes that were copied or deleted. */
  processed(bytes: number): void;
}

/**
 * Takes erased data out of a store's bytes while it serves. Each call changes nothing that a reader sees, is
 * safe to repeat, and may be cut short at any point.
 */
export interface Compactor {
  /** What the store takes: its files, or its tables and indexes. */
  storedBytes(): Promise<number>;

  /**
   * Takes out of a room or a marker what was erased, trimmed or destroyed before this call. The old bytes stay in the store, out of the
   * room's reach, until `reclaim`.
   */
  scrub(room: string, job: Job): Promise<void>;

  /**
   * Puts markers that are still at these versions under their hidden names, and takes them out of the change log.
   * Scrub them first, since nothing leads to them afterwards.
   */
  hideNames(markers: ReadonlyArray<Pick<RoomActivity, "name" | "version">>): Promise<void>;

  /** Removes all that no room reaches. `everErased` says whether any room has had an erasure. */
  reclaim(job: Job, everErased: boolean): Promise<void>;
}
