import type { RoomView } from "./room-view.js";

/** Seqs with both ends included. */
export interface Span {
  readonly fromSeq: number;
  readonly toSeq: number;
}

/**
 * Leads from a member to what the rooms hold of it, at a cost that does not depend on what they hold of others. An
 * answer may cover too much, and never too little. It is as current as `ChatStorage.room`.
 */
export interface Traces {
  /** By name: the rooms in which the member has a cursor, has sent a message, or is mentioned. */
  rooms(member: string, prefix: string, after: string, limit: number): Promise<string[]>;
  /** Rising, and past `afterSeq`: short spans that hold its messages and the mentions of it, deleted ones too. */
  spans(member: string, room: RoomView, afterSeq: number, limit: number): Promise<Span[]>;
}
