import type { Room } from "./types.js";

/** What counts against a room's budget of messages. */
export function storedCount({ headSeq, firstSeq }: Room): number {
  // A server that cannot trim sends no first seq.
  return headSeq - Math.max(firstSeq, 1) + 1;
}

/** What counts against a room's budget of bytes. */
export function storedBytes({ bodyBytes, trimmedBytes, erasedBytes }: Room): number {
  return bodyBytes - trimmedBytes - erasedBytes;
}
