import { runsOf } from "@postroom/shared/runs";
import type { ChatMessage, Cursor } from "../rules/room.js";

/** About what a mention takes beside the name, in memory or in plane text. On the wire it takes less. */
const MENTION_BYTES = 32;
/** About what a cursor takes in memory beside its metadata. */
export const CURSOR_BYTES = 256;

export function mentionBytes({ mentions }: ChatMessage): number {
  return mentions.reduce((sum, member) => sum + Buffer.byteLength(member) + MENTION_BYTES, 0);
}

export function cursorBytes({ metadata = "" }: Cursor): number {
  return CURSOR_BYTES + metadata.length;
}

export function sumOf<Item>(items: readonly Item[], bytesOf: (item: Item) => number): number {
  return items.reduce((sum, item) => sum + bytesOf(item), 0);
}

/** The first items that fit in `bytesMax` together, and at least one. */
export function fitting<Item>(
  items: readonly Item[],
  bytesOf: (item: Item) => number,
  bytesMax: number,
): Item[] {
  return runsOf(items, bytesMax, bytesOf)[0] ?? [];
}
