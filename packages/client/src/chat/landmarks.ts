import { crc32 } from "node:zlib";
import type { Landmark } from "./types.js";

/** Whom a call is for. With no `member` it is a fetch, and with no `asMember` it is the service's own call. */
export interface Recipient {
  readonly member?: string | undefined;
  readonly asMember?: string | undefined;
}

interface Given {
  readonly seq: number;
  readonly epochMs: number;
  readonly body: Uint8Array;
  readonly deleted?: boolean;
  readonly editedSeq?: number;
}

/**
 * What to store with a position, so that a later call can tell whether the room still has this message. Calls of the
 * same client need none: it remembers the latest 1,024 messages of each reader in a room, up to 500,000 in all.
 */
export function landmarkOf({ seq, epochMs, body, deleted, editedSeq }: Given): Landmark {
  // In a timeline an edited message has the body of its edit, which is not the one that the server would compare.
  return deleted || editedSeq ? { seq, epochMs } : { seq, epochMs, bodyCrc32: crc32(body) };
}

/**
 * The landmarks of a frame's messages. A checksum is slow, and is needed only while the server's clock may
 * still give a new message the same time. A later time in the frame shows that the clock has moved on.
 */
export function landmarksOf(messages: readonly Given[]): Landmark[] {
  const latestMs = Math.max(messages[0]?.epochMs ?? 0, messages.at(-1)?.epochMs ?? 0);
  return messages.map((message) =>
    message.epochMs === latestMs ? landmarkOf(message) : { seq: message.seq, epochMs: message.epochMs },
  );
}
