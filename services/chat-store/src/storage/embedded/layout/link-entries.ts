// What the LinkIndex stores: counts under "g", and lists of messages under "n".

import type { ChatMessage } from "../../../rules/room.js";
import { numberAt, sortable } from "./table.js";

/** Of one message's undeleted replies and reactions. Each body is a `bodyKey`, and they are in order. */
export type LinkCounts = readonly [
  seq: number,
  replyCount: number,
  lastReplySeq: number,
  reactions: ReadonlyArray<readonly [body: string, count: number]>,
  /** The end of its edit list, which spares a page the list. 0 if it has had no edit since the room had this index. */
  lastEditSeq: number,
];

export type OwnReaction = readonly [seq: number, body: string, targetSeq: number];
export type MentionItem = readonly [seq: number, silent: 0 | 1, replacesSeq: number];
/** The items of an entry rise by seq. */
export type Item = readonly [seq: number] | OwnReaction | MentionItem;

/** A list that can be long has an entry for each so many seqs, so that adding to it costs the same at any length. */
const BUCKET_SEQS = 512;
/** The messages of so many seqs share an entry of counts, and one of each sender's reactions, so a page reads few. */
export const SHARING_SEQS = 128;

/** What the keys of each kind of list begin with. */
export const KIND = { reactions: "a", own: "o", replies: "p", deletedReplies: "q", mentions: "u" } as const;

/** The name of each list that is kept in buckets. */
export const LIST = {
  /** All that are not erased. */
  reactions: (targetSeq: number): string => KIND.reactions + sortable(targetSeq),
  replies: (parentSeq: number): string => KIND.replies + sortable(parentSeq),
  deletedReplies: (parentSeq: number): string => KIND.deletedReplies + sortable(parentSeq),
  /** Those that are neither deleted nor the member's own. */
  mentions: (member: string): string => `${KIND.mentions}${member}\0`,
};

/** The entry of a list that has a seq's place. */
export function bucketKey(list: string, seq: number): string {
  return list + sortable(Math.floor(seq / BUCKET_SEQS));
}

/** The entry that has a message's counts. */
export function countsKey(seq: number): string {
  return sortable(Math.floor(seq / SHARING_SEQS));
}

/** The entry that has one sender's undeleted reactions to a message. */
export function ownKey(targetSeq: number, sender: string): string {
  return KIND.own + countsKey(targetSeq) + sender;
}

/** Those of an entry's items that outlast a trim. */
export function untrimmed(key: string, items: readonly Item[], firstSeq: number): Item[] {
  const isOwn = key.startsWith(KIND.own);
  return items.filter((item) => (isOwn ? (item as OwnReaction)[2] : item[0]) >= firstSeq);
}

/** What the index needs of a message. */
export type Linking = Omit<ChatMessage, "epochMs" | "kind" | "key">;

/** What an item tells of its message. */
export function knownFrom(key: string, item: Item): Partial<Linking> {
  const kind = key.charAt(0);
  if (kind === KIND.mentions) return { mentions: [key.slice(1, key.indexOf("\0"))] };
  if (kind === KIND.reactions) return { reactsToSeq: numberAt(key, 1) };
  if (kind !== KIND.own) return { parentSeq: numberAt(key, 1) };
  const [, body, reactsToSeq] = item as OwnReaction;
  return {
    reactsToSeq,
    sender: key.slice(ownKey(reactsToSeq, "").length),
    body: Buffer.from(body, "latin1"),
  };
}
