import { create, toBinary } from "@bufbuild/protobuf";
import { MessageSchema } from "@postroom/contracts/chat";
import { fieldBytes, writeTagged } from "@postroom/contracts/varint";
import { Frame } from "@postroom/server/rpc/frame";
import { decodeRow, messageOffset, type Row } from "../storage/layout/row.js";
import type { StoredRoom } from "../storage/layout/stored-room.js";

const LENGTH_DELIMITED = 2;

/** Messages from one seq to another, up or down, each an encoded Message. The deleted have no body. */
export async function readMessages(
  room: StoredRoom,
  fromSeq: number,
  toSeq: number,
  bytesMax: number,
): Promise<Uint8Array[]> {
  const rows = await room.rows.read(fromSeq, toSeq, bytesMax);
  const step = toSeq < fromSeq ? -1 : 1;
  const isDeleted =
    room.state.deletedCount > 0
      ? await room.deleted.between(Math.min(fromSeq, toSeq), Math.max(fromSeq, toSeq))
      : undefined;
  return rows.map((row, index) =>
    isDeleted?.(fromSeq + step * index) ? withoutBody(row) : row.subarray(messageOffset(row)),
  );
}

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

function withoutBody(row: Row): Uint8Array {
  const { seq, epochMs, kind, sender } = decodeRow(row);
  const fields = { seq: BigInt(seq), epochMs: BigInt(epochMs), kind, sender, deleted: true };
  return toBinary(MessageSchema, create(MessageSchema, fields));
}
