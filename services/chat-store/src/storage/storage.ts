import type { RoomActivity, RoomChange, RoomState } from "../rules/room.js";
import type { Compactor } from "./compactor.js";
import type { DeviceLists } from "./device-lists.js";
import type { FeedStorage } from "./feed-storage.js";
import type { RoomView } from "./room-view.js";

/**
 * Where rooms are kept. Nothing is visible through this interface before it is flushed. A failure is a
 * Refusal: STORE_UNAVAILABLE, STORE_CORRUPT or, from a write, OUTCOME_UNKNOWN.
 */
export interface ChatStorage {
  readonly deviceLists: DeviceLists;

  /**
   * A room that holds every commit acknowledged before this call, on any replica. Given `atLeast`, any
   * view of that version or later will do, which saves a round trip. Use the view for one page of work.
   */
  room(name: string, atLeast?: number): Promise<RoomView | undefined>;

  /** Likewise, but a destroyed room gives its marker: an empty view whose state is `destroyed`. */
  roomOrMarker(name: string, atLeast?: number): Promise<RoomView | undefined>;

  /** Only where a current read is slow: the rooms' versions, read together. A missing or damaged room has none. */
  currentVersions?(names: readonly string[]): Promise<Array<number | undefined>>;

  /** The same as `room(name, 0)`, without a promise. Only a back end that can read at once has it. */
  roomAtHand?(name: string): RoomView | undefined;

  /** Compare-and-set: false, with nothing written, unless the room is at the version before the change's. */
  commit(change: RoomChange): Promise<boolean>;

  /** Starts a room that nobody can see until it is published. */
  stage(name: string): StagedRoom;

  /** Up to `limit` names that start with `prefix` and sort after `after`, in order. Markers have names too. */
  roomNames(prefix: string, after: string, limit: number): Promise<string[]>;

  /**
   * Likewise, the rooms that a member has joined. It may name others too, so check the member's cursor in
   * each. With a `prefix`, even an empty one, that can include rooms left minutes ago, which makes a page cheaper.
   */
  inboxNames(member: string, after: string, limit: number, prefix?: string): Promise<string[]>;

  /** The same rooms, each as of this call or later. Once they are known, it reads only those that have changed. */
  inboxActivity(member: string, after: string, limit: number, prefix: string): Promise<RoomActivity[]>;

  /** Whether `inboxNames` would give this room. */
  inboxHas(member: string, room: string): Promise<boolean>;

  /** Whether `inboxNames` would give more than `size` rooms. It is cheap enough to ask before every join. */
  inboxExceeds(member: string, size: number): Promise<boolean>;

  /** Waits until no other replica holds the member's lock, and takes it. Only a shared back end has it. */
  lockInbox?(member: string): Promise<Unlock>;

  /** Takes a room off `inboxNames`, now or soon, if the member is not in it. Never throws. */
  dropIfStale(member: string, room: string): Promise<void>;

  /** What is known to be wrong with a room that reading it would not show, such as lost writes. */
  knownProblems(room: string, createdMs: number): string[];

  readonly feed: FeedStorage;

  readonly compactor: Compactor;

  close(): Promise<void>;
}

/** Never throws. */
export type Unlock = () => Promise<unknown>;

export interface StagedRoom {
  /** What has been added so far. */
  readonly room: RoomView;
  add(change: RoomChange): Promise<void>;
  /** Compare-and-set: false if a room of this name exists. Only now does it enter its members' inboxes. */
  publish(): Promise<boolean>;
  /** Gives the space back, unless the room was, or may have been, published. Never throws. */
  discard(): Promise<void>;
}

export type RoomProgress = Pick<RoomState, "version" | "headSeq">;

/** Hears of commits, on whichever replica they were made. */
export interface StorageListener {
  /** `movedCursors` are the members whose cursors the commit changed, or undefined if they are not known. */
  roomChanged(room: string, progress: RoomProgress, movedCursors: readonly string[] | undefined): void;
  /** Comes no later than the `roomChanged` of the join, and may come for a join that then fails. */
  mayHaveJoined(member: string, room: string): void;
  /** Some news may have been missed, so anything may have changed. */
  mayHaveMissedNews(): void;
  /** The same, for only the rooms that pass a test. */
  mayHaveMissedNewsOf(isAffected: (room: string) => boolean): void;
}
