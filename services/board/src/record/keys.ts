import { hash } from "node:crypto";

export const POST_PREFIX = "post.";
export const PANE_PREFIX = "pane.";
export const EVENT_PREFIX = "event.";
const STATE_PREFIX = "state.";
export const TASK_PREFIX = "task.";
export const INDEX_PREFIX = "index.";
/** Of the keys that are written again and again, as opposed to posts and events. */
export const STANDING_PREFIXES = [PANE_PREFIX, STATE_PREFIX, TASK_PREFIX, INDEX_PREFIX];
/** A part of the stored index has at least this many posts, and fewer than twice as many. */
export const INDEX_PART_POSTS = 4096;
/** The name of the stored index's summary. It sorts after those of the parts. */
export const INDEX_SUMMARY = "summary";
const ORDINAL_DIGITS = 20;

/** Padded, so that key order is arrival order. */
export function postKey(ordinal: number): string {
  return POST_PREFIX + String(ordinal).padStart(ORDINAL_DIGITS, "0");
}

export function eventKey(number: number): string {
  return EVENT_PREFIX + String(number).padStart(ORDINAL_DIGITS, "0");
}

/** Undefined for a key that is not a post's. */
export function ordinalOf(key: string): number | undefined {
  const ordinal = Number(key.slice(POST_PREFIX.length));
  return Number.isSafeInteger(ordinal) && ordinal > 0 && postKey(ordinal) === key ? ordinal : undefined;
}

/** A digest, because a pane id is any text and a key is part of a NATS subject. */
export function paneKey(paneId: string): string {
  return PANE_PREFIX + hash("sha256", paneId, "base64url");
}

export function agentKey(paneId: string): string {
  return `${STATE_PREFIX}agent-${hash("sha256", paneId, "base64url")}`;
}

export function claimKey(key: string): string {
  return `${STATE_PREFIX}claim-${hash("sha256", key, "base64url")}`;
}

/** The name of the part that ends at an ordinal. It is rounded, so that a part that is built again replaces the old. */
export function indexPartName(through: number): string {
  return String(Math.floor(through / INDEX_PART_POSTS)).padStart(ORDINAL_DIGITS, "0");
}

export function indexKey(name: string, piece: number): string {
  return `${INDEX_PREFIX}${name}-${piece}`;
}

export function isIndexEntry({ key }: { readonly key: string }): boolean {
  return key.startsWith(INDEX_PREFIX);
}
