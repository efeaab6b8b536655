import type * as wire from "@postroom/contracts/chat";
import type { CallOptions, ClientOptions } from "../options.js";
import type { Plain, Request } from "../plain.js";

export type Room = Plain<wire.Room>;
/** A body shares up to 128 KiB of memory with its page, so copy one that you keep for long, with `Buffer.from`. */
export type Message = Plain<wire.Message>;
export type Cursor = Plain<wire.Cursor>;
export type Reaction = Plain<wire.Reaction>;
export type Deletion = Plain<wire.Deletion>;
export type Badge = Plain<wire.Badge>;
export type Device = Plain<wire.Device>;
export interface Conversation {
  room: Room;
  cursor: Cursor;
  /** The newest message that is not silent, deleted or hidden, with the body of its newest edit. */
  lastMessage?: Message;
}
export type Appended = Plain<wire.AppendResponse>;
export type ExportPiece = Plain<wire.ExportRoomResponse>;
export type MemberPiece = Plain<wire.ExportMemberResponse>;

export type Landmark = Plain<wire.Landmark>;
/** With `asService` it needs no member, and acks nothing. */
export type RoomRequest = Request<wire.SubscribeRequest, "room"> & ({ member: string } | { asService: true });
export type InboxRequest = Request<wire.SubscribeInboxRequest, "member">;

export type WithoutState = { readonly withState?: false };

export interface ChatClientOptions extends ClientOptions {
  /** Appends that may be unanswered at once; one more is refused with LIMIT_REACHED. Default 100,000. */
  readonly pendingAppendsMax?: number;
  /** The same for signals. Default 10,000. */
  readonly pendingSignalsMax?: number;
  /** The same in bytes, for each of the two. Default 256 MiB. */
  readonly pendingBytesMax?: number;
}

export interface NewRoom {
  readonly room: string;
  /** They join in the commit that makes the room. If any are given, only its members can subscribe. */
  readonly members?: readonly string[];
  /** Opaque, such as a title. A string is sent as UTF-8. */
  readonly metadata?: Uint8Array | string;
  /** The store trims messages that are older. It needs an admin token and allow_erase. */
  readonly retentionMs?: number;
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
  /** The store trims messages that are older. It needs an admin token and allow_erase. 0 returns to the conf's. */
  readonly retentionMs?: number;
  /**
   * Refuse with CHAT_RETRY unless this is the room's metadata. After a lost answer, the call succeeds if the room has
   * the new `metadata`, even from a rival's identical write, and otherwise throws OUTCOME_UNKNOWN.
   */
  readonly expectedMetadata?: Uint8Array | string;
}

/** What is left out stays as it is. */
export interface MemberUpdate {
  readonly room: string;
  readonly member: string;
  /** Only the room's mentions then count in `getBadges`. */
  readonly muted?: boolean;
  /** Opaque, such as a nickname. The room's other members see it. */
  readonly metadata?: Uint8Array | string;
  readonly asMember?: string;
}

export interface NewSignal {
  readonly room: string;
  readonly sender: string;
  /** A string is sent as UTF-8. Bytes are copied before `signal` returns. */
  readonly body?: Uint8Array | string;
  /** Refuse unless this member is in the room, and is the sender. */
  readonly asMember?: string;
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
  /** It does not lift its conversation, and adds only to the badges of those it mentions. For notices. */
  readonly silent?: boolean;
  /** Makes it an edit of this earlier message of the same sender. */
  readonly replacesSeq?: number;
  /** Makes it a reply in this message's thread. */
  readonly parentSeq?: number;
  /** Makes it a reaction to this message. The body is the reaction. */
  readonly reactsToSeq?: number;
  /** The members to alert. */
  readonly mentions?: readonly string[];
  /** Refuse unless this member is in the room, and is the sender. */
  readonly asMember?: string;
}

export interface SubscribeOptions extends CallOptions {
  /**
   * With "auto", the default, a message is acked as delivered once the loop asks for the next event, so the one on
   * which the body throws or breaks comes again. Acks go out every half second, and for up to 3 s when the loop ends.
   * With "manual", only `chat.ack` moves the cursor, and a device's inboxes repeat a `left` until an ack with no seqs.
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
  /** For a reply, the first message of its thread. Otherwise 0. */
  readonly parentSeq: number;
  /** For a reaction, the message that it is to. Otherwise 0. */
  readonly reactsToSeq: number;
  readonly mentions: string[];
}

/**
 * Takes back a message that was yielded before, or stands in place of one that never will be. A loop repeats none of
 * its latest 50,000, but a new loop may.
 */
export interface ChatDeletedEvent {
  readonly type: "deleted";
  readonly room: string;
  readonly seq: number;
  /** For an edit, a reply or a reaction, one of these names the message that it belonged to. */
  readonly replacesSeq?: number;
  readonly parentSeq?: number;
  readonly reactsToSeq?: number;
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

/** What a call of `signal` sent while the loop was connected. */
export interface SignalEvent {
  readonly type: "signal";
  readonly room: string;
  readonly sender: string;
  readonly body: Buffer;
}

/** Signals of the room may be missing here, because the loop was slow or a connection broke. */
export interface SignalsLostEvent {
  readonly type: "signals_lost";
  readonly room: string;
}

/** What both a subscription and the feed yield. */
export type LogEvent =
  ChatMessageEvent | ChatDeletedEvent | ChatTrimmedEvent | ChatDestroyedEvent | CaughtUpEvent;

export type ChatEvent = LogEvent | SignalEvent | SignalsLostEvent;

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
