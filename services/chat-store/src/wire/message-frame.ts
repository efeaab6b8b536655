import { fieldBytes, writeTagged } from "@postroom/contracts/varint";
import { Frame } from "@postroom/server/rpc/frame";

export const LENGTH_DELIMITED = 2;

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
