import type { Refusal } from "@postroom/shared/refusal";
import type { Cursor, RoomActivity, RoomChange } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { ChangeLog } from "./change-log.js";
import type { Compactor } from "./compactor.js";
import type { Eventual } from "./eventual.js";
import type { Rank } from "./rank.js";
import type { RecordStore } from "./record-store.js";
import type { RoomView } from "./room-view.js";
import type { Traces } from "./traces.js";

/**
 * Where rooms are kept. Nothing is visible through it before it is flushed. Reads that are asked for in one turn
 * of the event loop share a round trip, so ask for many before awaiting any. A failure is a Refusal:
 * STORE_UNAVAILABLE, STORE_CORRUPT or, from a write, OUTCOME_UNKNOWN.
 */
export interface ChatStorage {
  /**
   * A room, or a destroyed room's marker, with every commit that any replica acknowledged before this call. Given
   * `atLeast`, any view of that version or later will do, which can save a round trip. A marker is found by its
   * name even once that is hidden.
   */
  room(name: string, atLeast?: number): Eventual<RoomView | undefined>;
  /** By name, and as current as `room`. */
  list(query: RoomQuery): Promise<RoomActivity[]>;
  /** A member's rooms among the next few of all rooms by rank. Its cost does not depend on how many the member has. */
  listByRank(query: RankQuery): Promise<RankedRooms>;
  /**
   * In no order: the rooms that a member has joined whose head is past its read mark. It reads no messages, and opens
   * none of the other rooms.
   */
  unreadRooms(member: string): Promise<UnreadRoom[]>;
  /**
   * Up to `limit` rooms that hold messages, and whose `oldestMs` is more than their retention before `nowMs`, in no
   * order. `retentionMs` is for those that have none of their own. Its cost does not depend on the other rooms.
   */
  expiredRooms(nowMs: number, retentionMs: number, limit: number): Promise<string[]>;
  /** One flush for many rooms, each named once. Each write wins or loses alone. */
  commit(writes: ReadonlyArray<RoomChange | RoomCheck>): Promise<Outcome[]>;
  /** Starts a room that nobody can see until it is published. */
  stage(name: string): StagedRoom;
  /** What is wrong with a room that reading it would not show. */
  hiddenProblems(room: RoomView): Promise<string[]>;
  /** No other process can have this store open, so whatever another one left in it is from an earlier run. */
  readonly exclusive: boolean;
  readonly changes: ChangeLog;
  readonly traces: Traces;
  readonly records: RecordStore;
  readonly compactor: Compactor;
  close(): Promise<void>;
}

export interface RoomQuery {
  /** Only the rooms that this member has joined. */
  readonly member?: string;
  /** With no member, markers too: those that still have their names, or also those under hidden names. */
  readonly markers?: "named" | "all";
  readonly prefix: string;
  readonly after: string;
  readonly limit: number;
}

/** The cursor is of the room's `version`. */
export interface UnreadRoom extends RoomActivity {
  readonly cursor: Cursor;
}

export interface RankQuery {
  readonly member: string;
  readonly after: Rank | undefined;
  readonly limit: number;
  /** About how many rooms, the member's or not, it may look at. */
  readonly scanMax: number;
}

export interface RankedRooms {
  /** A room that has just moved to the front has its new rank here. */
  readonly rooms: RoomActivity[];
  /** Where to go on from, unless no room is left. */
  readonly reached: Rank | undefined;
}

/** Changes nothing. It is "stored" if the room is at this version, and that version is as safe as a new one. */
export interface RoomCheck {
  readonly room: string;
  readonly version: number;
}

/**
 * Unless it is "stored", nothing was written. "conflict" says to read the room and decide again: it is not at the
 * version before the change's, it has one of the change's keys, or it is another replica's turn.
 */
export type Outcome = "stored" | "conflict" | FullInboxes | Refusal;

/** The joining members who are in inbox_rooms_max rooms already. */
export interface FullInboxes {
  readonly fullInboxes: readonly string[];
}

export interface StagedRoom {
  /** What has been added so far. */
  readonly room: RoomView;
  /** One at a time. A tombstone may come before its message. */
  add(change: RoomChange): Promise<void>;
  /** A "conflict" if a room of this name exists. Only now does it enter its members' inboxes. */
  publish(options?: { readonly pastInboxLimit?: boolean }): Promise<Outcome>;
  /** Gives the space back, unless the room was, or may have been, published. Never throws. */
  discard(): Promise<void>;
}

export type RoomNews = Pick<RoomState, "version" | "headSeq">;

/** Hears of commits in their order, on whichever replica they were made. */
export interface StorageListener {
  /** While it is false, news may come late. */
  readonly isWatching: boolean;
  /** `movedCursors` are the members whose cursors the commit changed, or undefined if they are not known. */
  roomChanged(room: string, news: RoomNews, movedCursors: readonly string[] | undefined): void;
  /** Comes just before the `roomChanged` of the join. */
  joined(member: string, room: string): void;
  /** Some news was missed, so anything may have changed. */
  missedNews(): void;
  /**
   * The store has lost commits that it had shown, as after a failover to a standby that lagged. Every version and
   * point seen so far is void, and so is every view. It is not `certain` if this replica was away too long to tell.
   */
  historyWentBack(certain: boolean): void;
}
