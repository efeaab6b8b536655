import type * as wire from "@postroom/contracts/chat";
import type { CallOptions } from "../options.js";
import type { Plain, Request } from "../plain.js";
import type { LogEvent, RoomDamagedEvent } from "./types.js";

export type Group = Plain<wire.Group>;
export type GroupRoom = Plain<wire.GroupRoom>;
export type GroupPiece = Plain<wire.ExportGroupResponse>;
export type PassedOver = Plain<wire.PassedOver>;
export type ConsumeRequest = Request<wire.ConsumeRequest, "group">;

export interface ConsumeOptions extends CallOptions {
  /**
   * With "auto", the default, an event is committed once the loop asks for the next. With "manual", only the
   * loop's `commit` moves the group.
   */
  readonly commit?: "auto" | "manual";
  /**
   * How long a loop that reconnects, and finds that the store lacks its group, waits for a restore. It then throws
   * GROUP_NOT_FOUND. Default an hour.
   */
  readonly restoreWaitMs?: number;
}

/** The room was restored, and then ended at `toSeq`. Drop what you hold past it: other messages get those seqs. */
export interface FeedRewoundEvent {
  readonly type: "rewound";
  readonly room: string;
  readonly toSeq: number;
}

/** A `damaged` event with a seq stands for that message alone, and the room goes on. */
export type FeedEvent = LogEvent | RoomDamagedEvent | FeedRewoundEvent;

export interface FeedLoop extends AsyncGenerator<FeedEvent, void> {
  /**
   * With `commit: "manual"`, commits every event that has been yielded. Those yielded before a reconnect come
   * again instead, as do all if the answer is `expired`.
   */
  commit(options?: CallOptions): Promise<{ expired: boolean }>;
  /** How often the group has been given the latest event as its room's next, this time included. */
  readonly attempt: number;
  /** Gives up on the latest event: commits it and all before it, and adds it to the group's `passedOver`. */
  passOver(options?: CallOptions): Promise<{ expired: boolean }>;
}

export interface GroupImport {
  readonly group: string;
  /** What `exportGroup` gave. */
  readonly pieces: AsyncIterable<GroupPiece> | Iterable<GroupPiece>;
  /** The pieces are from a backup, and take the place of a group that a worker has made anew. */
  readonly restore?: boolean;
}
