import type * as chat from "@postroom/client/chat/types";
import type { Page } from "./common.js";

export interface Room {
  readonly name: string;
  readonly createdMs: number;
  /** When the newest message that is not silent came, or 0. */
  readonly lastMessageMs: number;
  /** The messages before `firstSeq` were trimmed, or went with a destroyed room of this name. */
  readonly firstSeq: number;
  readonly headSeq: number;
  /** A trim has removed some bytes. One that met only empty or erased messages leaves no trace. */
  readonly trimmed: boolean;
  readonly closed: boolean;
  /** What counts against each budget, and the budget. */
  readonly messages: Budget;
  readonly bytes: Budget;
  /** The larger share used, since a room refuses appends at whichever budget it reaches first. */
  readonly fullness: number;
}

export interface Budget {
  readonly used: number;
  readonly max: number;
}

/** Each but the name puts the most first. */
export type RoomOrder = "name" | "activity" | "bytes" | "messages" | "fullness";

export interface Member {
  readonly member: string;
  /** The messages, trimmed ones aside, that it has not acknowledged as delivered. */
  readonly behind: number;
  readonly unread: number;
}

export interface Ranking<Item> extends Page<Item> {
  /** How many were ranked, and how long that took. A list by name has neither. */
  readonly among?: number;
  readonly tookMs?: number;
  /** Time ran out, so only those whose names come first were ranked. */
  readonly partial?: boolean;
}

/** Some bytes or their start: in hexadecimal if they are binary, and otherwise as text. */
export interface Body {
  readonly text: string;
  readonly form: "text" | "json" | "binary";
  readonly cut: boolean;
  readonly size: number;
}

export interface Message extends Omit<chat.Message, "body" | "reactions"> {
  /** Outside the log, it is that of the newest edit. */
  readonly body: Body;
  readonly reactions: readonly { readonly text: string; readonly count: number }[];
}

/** The raw log, the thread of `parentSeq`, or else the timeline. */
export interface View {
  readonly log: boolean;
  readonly parentSeq: number;
}

export interface Place extends View {
  /** Without one, a thread is read from its start, and the other views from their end. */
  readonly seq?: number | undefined;
}

export interface MessagePage {
  readonly room: Room;
  /** What was asked for, or where the message that was to be found is. */
  readonly place: Place;
  /** Oldest first. Those of a thread follow its first message, unless that is trimmed. */
  readonly messages: readonly Message[];
  readonly hasOlder: boolean;
  readonly hasNewer: boolean;
}

export interface ChatCalls {
  rooms(request: { prefix: string; sort: RoomOrder; skip: number }): Ranking<Room>;
  room(request: { room: string }): { room: Room; metadata: Body };
  /** Furthest behind first, of those whose names hold `search`. */
  roomMembers(request: { room: string; search: string; skip: number }): Ranking<Member>;
  /** A page on each side of a place. `findSeq` moves it to a view that has that message, and `findMs` to a time. */
  roomMessages(request: { room: string; place: Place; findSeq?: number; findMs?: number }): MessagePage;
  /** The whole body of an entry in the log. */
  roomBody(request: { room: string; seq: number }): Body;
}
