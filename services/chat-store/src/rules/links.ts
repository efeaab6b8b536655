import { limitReached } from "@postroom/shared/refusal";
import type { ChatMessage, EditList, Links } from "./room.js";
import type { RoomState } from "./room-state.js";

/** The reactions of one body to one message that are not deleted. */
export interface ReactionCount {
  readonly body: Uint8Array;
  readonly count: number;
  /** The one that the member in question sent, or 0. */
  readonly ownSeq: number;
}

/** The original that an edit, a reply or a reaction names, by itself or by one of its edits. */
export interface Target extends Pick<ChatMessage, "seq" | "sender" | "parentSeq" | "reactsToSeq"> {
  /** Of the message that was named. Deleting an original deletes its edits, so this speaks for the original too. */
  readonly deleted: boolean;
}

/** What the store knows of an append's target. */
export interface LinkFacts {
  readonly target: Target;
  /** Only for an edit. */
  readonly edits?: EditList["edits"];
  /** Only for a reaction: the target's, and the sender's own of the same body. */
  readonly reactions?: readonly ReactionCount[];
  readonly standing?: ChatMessage | undefined;
}

export const NO_LINKS: Links = { replacesSeq: 0, parentSeq: 0, reactsToSeq: 0 };

/** The seq in whichever link is set, or 0. */
export function linkedSeq({ replacesSeq, parentSeq, reactsToSeq }: Links): number {
  return replacesSeq || parentSeq || reactsToSeq;
}

/** False if no message of the room has a link. Edits and reactions are among the silent ones. */
export function mayHaveLinks({ silentCount, replyCount }: RoomState): boolean {
  return silentCount + replyCount > 0;
}

/** The name in the contract of whichever link is set. */
export function linkField({ replacesSeq, parentSeq }: Links): string {
  if (replacesSeq > 0) return "replaces_seq";
  return parentSeq > 0 ? "parent_seq" : "reacts_to_seq";
}

/** The message that an edit or a reaction is hidden and trimmed with. For any other message, that is itself. */
export function subjectOf({ seq, replacesSeq, reactsToSeq }: Links & { readonly seq: number }): number {
  return replacesSeq || reactsToSeq || seq;
}

/** The links that are stored for those of a request. */
export function linksTo(target: Target, asked: Links): Links {
  if (asked.replacesSeq > 0) return { ...NO_LINKS, replacesSeq: target.seq };
  if (asked.reactsToSeq > 0) return { ...NO_LINKS, reactsToSeq: target.seq };
  return { ...NO_LINKS, parentSeq: target.parentSeq || target.seq };
}

export function withEdit({ seq, edits }: EditList, editSeq: number, editsMax: number): EditList {
  if (edits.length >= editsMax)
    throw limitReached("message_edits_max", editsMax, `seq ${seq} can take no more edits`);
  return { seq, edits: [...edits, editSeq] };
}

/** A body as a string, to serve as the key of a map. */
export function bodyKey(body: Uint8Array): string {
  return Buffer.from(body).toString("latin1");
}
