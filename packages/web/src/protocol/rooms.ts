import type { Page } from "./common.js";

export interface Room {
  readonly name: string;
  /** The messages before `firstSeq` were trimmed, or went with a destroyed room of this name. */
  readonly firstSeq: number;
  readonly headSeq: number;
  /** A trim has removed some bytes. One that met only empty or erased messages leaves no trace. */
  readonly trimmed: boolean;
  readonly closed: boolean;
  /** What counts against each budget, and the budget. */
  readonly messages: Budget;
  readonly bytes: Budget;
}

export interface Budget {
  readonly used: number;
  readonly max: number;
}

export interface Member {
  readonly member: string;
  /** The messages, trimmed ones aside, that it has not acknowledged as delivered. */
  readonly behind: number;
  readonly unread: number;
}

/** The start of some bytes: as text if they are text, and otherwise in hexadecimal. */
export interface Preview {
  readonly start: string;
  readonly binary: boolean;
  readonly cut: boolean;
  readonly size: number;
}

export interface Message {
  readonly seq: number;
  readonly epochMs: number;
  readonly kind: number;
  /** Empty once the message is erased. */
  readonly sender: string;
  readonly deleted: boolean;
  readonly silent: boolean;
  /** The message that this one edits, and this one's newest edit. 0 if there is none. */
  readonly replacesSeq: number;
  readonly editedSeq: number;
  /** The message that this one replies to, or reacts to. 0 if there is none. */
  readonly parentSeq: number;
  readonly reactsToSeq: number;
  readonly mentions: readonly string[];
  readonly body: Preview;
}

export interface ChatCalls {
  rooms(request: { prefix: string; skip: number }): Page<Room>;
  /** The messages come newest first. A `beforeSeq` of 0 is the end. */
  room(request: { room: string; beforeSeq: number }): {
    room: Room;
    metadata: Preview;
    messages: Page<Message>;
    members: Page<Member>;
  };
}
