/** What counts against a chat room's budget of messages. */
export function storedCount({ headSeq, firstSeq }: Record<"headSeq" | "firstSeq", number>): number {
  return headSeq - firstSeq + 1;
}

/** What counts against a chat room's budget of bytes. */
export function storedBytes(room: Record<"bodyBytes" | "trimmedBytes" | "erasedBytes", number>): number {
  return room.bodyBytes - room.trimmedBytes - room.erasedBytes;
}
