import type * as wire from "@postroom/contracts/chat";
import type { CallOptions, ClientOptions } from "../options.js";
import type { Plain, Request } from "../plain.js";

export type Room = Plain<wire.Room>;
export type Message = Plain<wire.Message>;
export type Cursor = Plain<wire.Cursor>;
export interface Conversation {
  room: Room;
  cursor: Cursor;
  /** The newest message that is not silent, deleted or hidden, with the body of its newest edit. */
  lastMessage?: Message;
}
export type Appended = Plain<wire.AppendResponse>;
export type ExportPiece = Plain<wire.ExportRoomResponse>;

export type Landmark = Plain<wire.Landmark>;
/** With `asService` it needs no member, and acks nothing. */
export type RoomRequest = Request<wire.SubscribeRequest, "room"> & ({ member: string } | { asService: true });
export type InboxRequest = Request<wire.SubscribeInboxRequest, "member">;

export type WithoutState = { readonly withState?: false };

export interface ChatClientOptions extends ClientOptions {
  /** Appends that may be unanswered at once; one more is refused with LIMIT_REACHED. Default 100,000. */
  readonly pendingAppendsMax?: number;
  /** The same, in bytes. Default 256 MiB. */
  readonly pendingBytesMax?: number;
}

export interface NewRoom {
  readonly room: string;
  /** They join in the commit that makes the room. If any are given, only its members can subscribe. */
  readonly members?: readonly string[];
  /** Opaque, such as a title. A string is sent as UTF-8. */
  readonly metadata?: Uint8Array | string;
  /** The client makes one if none is given. Give your own to repeat the call safely after it has failed. */
  readonly idempotencyKey?: string;
}

/** What is left out stays as it is. */
export interface RoomUpdate {
  readonly room: string;
  readonly metadata?: Uint8Array | string;
  /** The room's own budgets, which need an admin token. 0 returns to the conf's. */
  readonly bytesCliff?: number;
  readonly msgsCliff?: number;
  readonly membersOnly?: boolean;
}

export interface NewMessage {
  readonly room: string;
  /** 1 to 6. The meaning is the caller's. */
  readonly kind: number;
  readonly sender: string;
  /** A string is sent as UTF-8. Bytes are copied before `append` returns. */
  readonly body: Uint8Array | string;
  /** The client makes one if none is given. Give your own to repeat the call safely after it has failed. */
  readonly idempotencyKey?: string;
  /** Refuse with CHAT_RETRY unless this is the room's newest seq. */
  readonly expectedHead?: number;
  /** It adds to no badge and does not lift its conversation. For reactions and notices. */
  readonly silent?: boolean;
  /** Makes it an edit of this earlier message of the same sender. */
  readonly replacesSeq?: number;
  /** Refuse unless this member is in the room, and is the sender. */
  readonly asMember?: string;
}

export interface SubscribeOptions extends CallOptions {
  /**
   * With "auto", the default, a message is acked as delivered once the loop asks for the next event.
   * With "manual", only `chat.ack` moves the cursor.
   */
  readonly ack?: "auto" | "manual";
  /** Called as the loop ends, if an ack was refused or given up. Those messages may come again. */
  readonly onAckLost?: (cause: Error) => void;
}

export interface ChatMessageEvent {
  readonly type: "message";
  readonly room: string;
  readonly seq: number;
  readonly kind: number;
  readonly sender: string;
  readonly body: Buffer;
  readonly epochMs: number;
  readonly silent: boolean;
  /** For an edit, the original that it stands for. Otherwise 0. */
  readonly replacesSeq: number;
}

/** Takes back a message that was yielded before, or stands in place of one that never will be. */
export interface ChatDeletedEvent {
  readonly type: "deleted";
  readonly room: string;
  readonly seq: number;
}

/** The backlog has been yielded. It comes once in a loop, however often the client reconnects. */
export interface CaughtUpEvent {
  readonly type: "caught_up";
}

/** The loop was behind a trim: the messages up to `throughSeq` are gone, and the next one follows that seq. */
export interface ChatTrimmedEvent {
  readonly type: "trimmed";
  readonly room: string;
  readonly throughSeq: number;
}

/** The room is gone. An inbox then yields `left` and goes on. `subscribe` throws. */
export interface ChatDestroyedEvent {
  readonly type: "destroyed";
  readonly room: string;
}

export type ChatEvent =
  ChatMessageEvent | ChatDeletedEvent | ChatTrimmedEvent | ChatDestroyedEvent | CaughtUpEvent;

/** Nothing more comes from this room for now. It is yielded again after a reconnect. */
export interface RoomDamagedEvent {
  readonly type: "damaged";
  readonly room: string;
  /** The damaged message, or 0 if the damage is elsewhere. */
  readonly seq: number;
  readonly detail: string;
}

/** The member is out of the room, by a leave or a destroy. Later events of that name follow a new join. */
export interface RoomLeftEvent {
  readonly type: "left";
  readonly room: string;
}

export type InboxEvent = ChatEvent | RoomDamagedEvent | RoomLeftEvent;

/** A member's cursor as it now is, after a receipt, a join or a leave. */
export interface CursorEvent {
  readonly type: "cursor";
  readonly cursor: Cursor;
}

/** A room as it now is, after a change of its metadata or budgets, or after it was closed, reopened or trimmed. */
export interface RoomEvent {
  readonly type: "room";
  readonly room: Room;
}

/** What `withState` adds. Each room and all its cursors come at the start, and again after a reconnect. */
export type StateEvent = CursorEvent | RoomEvent;
