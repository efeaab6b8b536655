import { MessageSchema } from "@postroom/contracts/chat";
import { decode, encode } from "@postroom/contracts/codec";

/** The original that an encoded message edits or reacts to. For any other it is Infinity, which no hidden seq reaches. */
export function earlierSubject(message: Uint8Array): number {
  const { replacesSeq, reactsToSeq } = decode(MessageSchema, message);
  return replacesSeq || reactsToSeq || Infinity;
}

/** An edit of or a reaction to a hidden message keeps its place, so that seqs have no gap, and looks erased. */
export function unlessHidden(message: Uint8Array, hiddenSeq: number): Uint8Array {
  if (earlierSubject(message) > hiddenSeq) return message;
  const { seq, epochMs, kind } = decode(MessageSchema, message);
  return encode(MessageSchema, { seq, epochMs, kind, deleted: true, silent: true });
}
