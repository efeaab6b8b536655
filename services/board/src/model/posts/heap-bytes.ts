import type { Post } from "../post.js";

// What the model's objects take up in V8's heap, with their entries in maps and their places in the view.
// heap-bytes.test.ts checks that these are upper bounds.

const STRING_BYTES = 24;
const POST_BYTES = 312;
const LIST_BYTES = 48;
const LIST_ITEM_BYTES = 12;
const OUTLINE_BYTES = 208;
/** Ten columns that grow by half at a time, and two hash chains that double. */
export const ROW_BYTES = 152;
export const DIGEST_BYTES = 120;
const THREAD_BYTES = 200;
export const THREAD_MEMBER_BYTES = 12;
/** With the spare room that a thread's ordinals get at its first reply. */
const FOLLOWERS_BYTES = 300;
const FOLLOWER_BYTES = 48;
/** With the spare room that an array gets when it first grows. */
const ORDINAL_LIST_BYTES = 280;
export const ORDINAL_WORD_BYTES = 36;
export const VIEW_PLACE_BYTES = 256;

/** One character beyond Latin-1 makes V8 keep two bytes for every character of the string. */
export function stringBytes(text: string): number {
  if (text === "") return 0;
  return STRING_BYTES + text.length * (Buffer.byteLength(text) === text.length ? 1 : 2);
}

function listBytes(list: readonly unknown[] = []): number {
  return list.length === 0 ? 0 : LIST_BYTES + list.length * LIST_ITEM_BYTES;
}

export function postBytes(post: Post): number {
  const { paneId, persona, kind, text, threadId, toPaneId, toPersona, toPaneIds, reached, answered } = post;
  const strings = [paneId, persona, kind, text, threadId, toPaneId, toPersona, ...toPaneIds, ...reached];
  const lists = listBytes(toPaneIds) + listBytes(reached) + listBytes(answered);
  return strings.reduce((sum, string) => sum + stringBytes(string), POST_BYTES + lists);
}

export function outlineBytes({
  retryKey,
  idempotencyKey,
}: Pick<Post, "retryKey" | "idempotencyKey">): number {
  return OUTLINE_BYTES + (retryKey ? DIGEST_BYTES : 0) + (idempotencyKey ? DIGEST_BYTES : 0);
}

export function threadBytes(key: string): number {
  return THREAD_BYTES + stringBytes(key);
}

/** The first follower also pays for the set that holds them. */
export function followerBytes(paneId: string, isFirst: boolean): number {
  return FOLLOWER_BYTES + stringBytes(paneId) + (isFirst ? FOLLOWERS_BYTES : 0);
}

export function ordinalListBytes(name: string): number {
  return ORDINAL_LIST_BYTES + stringBytes(name);
}
