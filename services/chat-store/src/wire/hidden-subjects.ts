import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import { MessageSchema } from "@postroom/contracts/chat";
import { MESSAGE_TAG } from "./message-frame.js";

/** The original that an encoded message edits or reacts to. For any other it is Infinity, which no hidden seq reaches. */
export function earlierSubject(message: Uint8Array): number {
  for (const reader = new BinaryReader(message); reader.pos < reader.len; ) {
    const tag = reader.uint32();
    if (tag === MESSAGE_TAG.replacesSeq || tag === MESSAGE_TAG.reactsToSeq) {
      const seq = Number(reader.uint64());
      if (seq > 0) return seq;
    } else reader.skip(tag & 7);
  }
  return Infinity;
}

/** An edit of or a reaction to a hidden message keeps its place, so that seqs have no gap, and looks erased. */
export function unlessHidden(message: Uint8Array, hiddenSeq: number): Uint8Array {
  if (earlierSubject(message) > hiddenSeq) return message;
  const { seq, epochMs, kind } = fromBinary(MessageSchema, message);
  return toBinary(MessageSchema, create(MessageSchema, { seq, epochMs, kind, deleted: true, silent: true }));
}
