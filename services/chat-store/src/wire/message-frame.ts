import { fieldBytes, writeTagged } from "@postroom/contracts/varint";
import { Frame } from "@postroom/server/rpc/frame";

export const LENGTH_DELIMITED = 2;
/** The tags of postroom.chat.v1.Message, which is written field by field because the generated code is slow. */
export const MESSAGE_TAG = {
  seq: 0x08,
  epochMs: 0x10,
  kind: 0x18,
  sender: 0x22,
  body: 0x2a,
  deleted: 0x30,
  silent: 0x38,
  replacesSeq: 0x40,
  editedSeq: 0x48,
  parentSeq: 0x50,
  reactsToSeq: 0x58,
  mentions: 0x62,
  replyCount: 0x68,
  lastReplySeq: 0x70,
  reactions: 0x7a,
} as const;
/** The tags of postroom.chat.v1.Reaction. */
export const REACTION_TAG = { body: 0x0a, count: 0x10, ownSeq: 0x18 } as const;

/** A response of already encoded parts: `messages` as one repeated field, then all the other fields. */
export function frameOfMessages(
  fieldNumber: number,
  messages: readonly Uint8Array[],
  others: Uint8Array,
): Frame {
  const frame = new Frame(messages.reduce((sum, { length }) => sum + fieldBytes(length), others.length));
  const target = frame.message;
  let at = 0;
  for (const message of messages) {
    at = writeTagged(target, at, (fieldNumber << 3) | LENGTH_DELIMITED, message.length);
    target.set(message, at);
    at += message.length;
  }
  target.set(others, at);
  return frame;
}
