import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { BinaryReader } from "@bufbuild/protobuf/wire";
import { MessageSchema } from "@postroom/contracts/chat";
import { MESSAGE_TAG } from "./message-frame.js";

/** The original of an encoded edit. For any other message it is Infinity, which no member's hidden seq reaches. */
export function editedOriginal(message: Uint8Array): number {
  for (const reader = new BinaryReader(message); reader.pos < reader.len; ) {
    const tag = reader.uint32();
    if (tag === MESSAGE_TAG.replacesSeq) return Number(reader.uint64()) || Infinity;
    reader.skip(tag & 7);
  }
  return Infinity;
}

/** An edit of a hidden message keeps its place, so that seqs have no gap, and looks like an erased message. */
export function unlessHidden(message: Uint8Array, hiddenSeq: number): Uint8Array {
  if (editedOriginal(message) > hiddenSeq) return message;
  const { seq, epochMs, kind } = fromBinary(MessageSchema, message);
  return toBinary(MessageSchema, create(MessageSchema, { seq, epochMs, kind, deleted: true, silent: true }));
}
