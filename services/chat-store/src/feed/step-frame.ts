import { create, toBinary } from "@bufbuild/protobuf";
import { ConsumeResponseSchema } from "@postroom/contracts/chat";
import { fieldBytes, writeTagged } from "@postroom/contracts/varint";
import type { Frame } from "@postroom/server/rpc/frame";
import { frameOfMessages, LENGTH_DELIMITED } from "../wire/message-frame.js";
import type { Step } from "./room-step.js";

const FIELD = ConsumeResponseSchema.field;

/** A ConsumeResponse. The fields that every frame has are written by hand, which is several times quicker. */
export function frameOfStep(room: string, { messages = [], fields }: Step, position: Uint8Array): Frame {
  const others = [
    delimited(FIELD.room.number, Buffer.from(room)),
    delimited(FIELD.position.number, position),
  ];
  if (fields) others.push(toBinary(ConsumeResponseSchema, create(ConsumeResponseSchema, fields)));
  return frameOfMessages(FIELD.messages.number, messages, Buffer.concat(others));
}

function delimited(fieldNumber: number, content: Uint8Array): Uint8Array {
  const field = Buffer.allocUnsafe(fieldBytes(content.length));
  field.set(content, writeTagged(field, 0, (fieldNumber << 3) | LENGTH_DELIMITED, content.length));
  return field;
}
