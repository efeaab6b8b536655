import type * as wire from "@postroom/contracts/chat";
import type { CallOptions } from "../options.js";
import type { Plain, Request } from "../plain.js";
import type { ChatEvent, RoomDamagedEvent } from "./types.js";

export type Group = Plain<wire.Group>;
export type GroupRoom = Plain<wire.GroupRoom>;
export type GroupPiece = Plain<wire.ExportGroupResponse>;
export type ConsumeRequest = Request<wire.ConsumeRequest, "group">;

export interface ConsumeOptions extends CallOptions {
  /**
   * With "auto", the default, an event is committed once the loop asks for the next. With "manual", only the
   * loop's `commit` moves the group.
   */
  readonly commit?: "auto" | "manual";
}

/** An inbox's events. A `damaged` one with a seq stands for that message alone, and the room goes on. */
export type FeedEvent = ChatEvent | RoomDamagedEvent;

export interface FeedLoop extends AsyncGenerator<FeedEvent, void> {
  /**
   * With `commit: "manual"`, commits every event that has been yielded. Those yielded before a reconnect come
   * again instead, as do all if the answer is `expired`.
   */
  commit(options?: CallOptions): Promise<{ expired: boolean }>;
}

export interface GroupImport {
  readonly group: string;
  /** What `exportGroup` gave. */
  readonly pieces: AsyncIterable<GroupPiece> | Iterable<GroupPiece>;
}
