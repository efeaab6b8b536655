// Appends and deliveries are coded field by field, because the generic route through generated objects
// and `plain` costs several times as much for each message. The test beside this file holds the two equal.

import { fromBinary } from "@bufbuild/protobuf";
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { RefusalSchema } from "@postroom/contracts/refusal";
import { Refusal } from "@postroom/shared/refusal";
import { refusalFromFields } from "@postroom/shared/refusal-wire";
import { bytes, requireKnown, text, UINT32_MAX, whole } from "../arguments.js";
import type { Appended, Message, NewMessage } from "./types.js";

const { Varint, LengthDelimited } = WireType;
const APPEND_KEYS = ["room", "kind", "sender", "body", "idempotencyKey", "expectedHead"];
/** No server may set body_bytes_max this high, so a larger body is not worth sending. */
const BODY_BYTES_CEILING = 4 * 1024 * 1024;
const NO_BODY = Buffer.alloc(0);
const writer = new BinaryWriter();

/** An AppendStreamRequest of one append. Any number of them, joined, are one AppendStreamRequest. */
export function encodeAppend(message: NewMessage, spareKey: string): Uint8Array {
  requireKnown("message", message, APPEND_KEYS);
  const room = text("room", message.room);
  const kind = whole("kind", message.kind, UINT32_MAX);
  const sender = text("sender", message.sender);
  const body = bytes("body", message.body);
  const key = text("idempotencyKey", message.idempotencyKey ?? "") || spareKey;
  const head = message.expectedHead === undefined ? undefined : whole("expectedHead", message.expectedHead);
  if (body.length > BODY_BYTES_CEILING) throw bodyTooLarge(body.length);

  writer.tag(1, LengthDelimited).fork();
  writer.tag(1, LengthDelimited).string(room);
  writer.tag(2, Varint).uint32(kind);
  writer.tag(3, LengthDelimited).string(sender);
  writer.tag(4, LengthDelimited).bytes(body);
  writer.tag(5, LengthDelimited).string(key);
  if (head !== undefined) writer.tag(6, Varint).uint64(head);
  return writer.join().finish();
}

function bodyTooLarge(size: number): Refusal {
  const detail = `the body is ${size} bytes, and body_bytes_max is always under ${BODY_BYTES_CEILING}`;
  return new Refusal("BODY_TOO_LARGE", detail, { row: "body_bytes_max", limit: BODY_BYTES_CEILING, size });
}

/** Reads an AppendStreamResponse. */
export function decodeResults(frame: Buffer): Array<Appended | Refusal> {
  const reader = new BinaryReader(frame);
  const results: Array<Appended | Refusal> = [];
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === 1) results.push(readResult(reader));
    else reader.skip(type, field);
  }
  return results;
}

function readResult(reader: BinaryReader): Appended | Refusal {
  const appended = { seq: 0, epochMs: 0, duplicate: false };
  let refusal: Refusal | undefined;
  for (const end = reader.uint32() + reader.pos; reader.pos < end; ) {
    const [field, type] = reader.tag();
    if (field === 1) appended.seq = Number(reader.uint64());
    else if (field === 2) appended.epochMs = Number(reader.int64());
    else if (field === 3) appended.duplicate = reader.bool();
    else if (field === 4) refusal = refusalFromFields(fromBinary(RefusalSchema, reader.bytes()));
    else reader.skip(type, field);
  }
  return refusal ?? appended;
}

export interface Delivery {
  room: string;
  messages: Message[];
  deletedSeqs: number[];
  caughtUp: boolean;
}

/** Reads a SubscribeResponse, or a SubscribeInboxResponse, which has the same fields. */
export function decodeDelivery(frame: Buffer): Delivery {
  const reader = new BinaryReader(frame);
  const delivery: Delivery = { room: "", messages: [], deletedSeqs: [], caughtUp: false };
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === 1) delivery.room = reader.string();
    else if (field === 2) delivery.messages.push(readMessage(reader));
    else if (field === 3) readSeqs(reader, type, delivery.deletedSeqs);
    else if (field === 4) delivery.caughtUp = reader.bool();
    else reader.skip(type, field);
  }
  return delivery;
}

function readMessage(reader: BinaryReader): Message {
  const message: Message = { seq: 0, epochMs: 0, kind: 0, sender: "", body: NO_BODY, deleted: false };
  for (const end = reader.uint32() + reader.pos; reader.pos < end; ) {
    const [field, type] = reader.tag();
    if (field === 1) message.seq = Number(reader.uint64());
    else if (field === 2) message.epochMs = Number(reader.int64());
    else if (field === 3) message.kind = reader.uint32();
    else if (field === 4) message.sender = reader.string();
    else if (field === 5) message.body = Buffer.from(reader.bytes());
    else if (field === 6) message.deleted = reader.bool();
    else reader.skip(type, field);
  }
  return message;
}

/** Protobuf lets a sender pack repeated numbers or send them one by one. */
function readSeqs(reader: BinaryReader, type: WireType, seqs: number[]): void {
  const end = (type === LengthDelimited ? reader.uint32() : 1) + reader.pos;
  while (reader.pos < end) seqs.push(Number(reader.uint64()));
}
