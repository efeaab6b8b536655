// Appends and messages are coded field by field, because the generic route through generated objects
// and `plain` costs several times as much for each message. The test beside this file holds the two equal.

import { fromBinary } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import {
  APPEND_TAGS,
  CursorSchema,
  DeletionSchema,
  RoomDamageSchema,
  RoomSchema,
  SignalSchema,
} from "@postroom/contracts/chat";
import { RefusalSchema } from "@postroom/contracts/refusal";
import { fieldBytes, readVarint, varintBytes, writeTagged } from "@postroom/contracts/varint";
import { invalidField, Refusal } from "@postroom/shared/refusal";
import { refusalFromFields } from "@postroom/shared/refusal-wire";
import { bytes, flag, requireKnown, text, texts, UINT32_MAX, whole } from "../arguments.js";
import { MESSAGE, passedOn } from "../passed-on.js";
import { decode } from "../plain.js";
import { readMessage } from "./read-message.js";
import type { Appended, Cursor, Deletion, Message, NewMessage, Room } from "./types.js";

const APPEND_KEYS = [
  "room",
  "kind",
  "sender",
  "body",
  "idempotencyKey",
  "expectedHead",
  "silent",
  "replacesSeq",
  "asMember",
  "parentSeq",
  "reactsToSeq",
  "mentions",
];
/** No server may set body_bytes_max this high, so a larger body is not worth sending. */
const BODY_BYTES_CEILING = 4 * 1024 * 1024;
const NO_MENTIONS: readonly string[] = [];
const APPENDS_TAG = 0x0a;

/** An AppendStreamRequest of one append. Any number of them, joined, are one AppendStreamRequest. */
export function encodeAppend(given: NewMessage & { deleted?: boolean }, spareKey: string): Uint8Array {
  const message = passedOn(given, MESSAGE, APPEND_KEYS);
  requireKnown("message", message, APPEND_KEYS);
  if (given.deleted) throw invalidField("message", "has been deleted, so it has no body to append");
  const room = text("room", message.room);
  const kind = whole("kind", message.kind, UINT32_MAX);
  const asMember = message.asMember === undefined ? undefined : text("asMember", message.asMember);
  const sender = text("sender", message.sender);
  const body = bytes("body", message.body);
  const key = text("idempotencyKey", message.idempotencyKey ?? "") || spareKey;
  const head = message.expectedHead === undefined ? undefined : whole("expectedHead", message.expectedHead);
  const silent = flag("silent", message.silent ?? false);
  const replacesSeq = whole("replacesSeq", message.replacesSeq ?? 0);
  const parentSeq = whole("parentSeq", message.parentSeq ?? 0);
  const reactsToSeq = whole("reactsToSeq", message.reactsToSeq ?? 0);
  const mentions = message.mentions === undefined ? NO_MENTIONS : texts("mentions", message.mentions);
  if (body.length > BODY_BYTES_CEILING) throw bodyTooLarge(body.length);

  const [roomBytes, senderBytes, keyBytes] = [
    Buffer.byteLength(room),
    Buffer.byteLength(sender),
    Buffer.byteLength(key),
  ];
  const asMemberBytes = asMember ? Buffer.byteLength(asMember) : 0;
  const numberBytes =
    1 +
    varintBytes(kind) +
    (head === undefined ? 0 : 1 + varintBytes(head)) +
    (silent ? 2 : 0) +
    (replacesSeq ? 1 + varintBytes(replacesSeq) : 0) +
    (parentSeq ? 1 + varintBytes(parentSeq) : 0) +
    (reactsToSeq ? 1 + varintBytes(reactsToSeq) : 0);
  let mentionBytes = 0;
  for (const member of mentions) mentionBytes += fieldBytes(Buffer.byteLength(member));
  const size =
    fieldBytes(roomBytes) +
    fieldBytes(senderBytes) +
    fieldBytes(body.length) +
    fieldBytes(keyBytes) +
    (asMember === undefined ? 0 : fieldBytes(asMemberBytes)) +
    mentionBytes +
    numberBytes;
  const frame = Buffer.allocUnsafe(fieldBytes(size));
  let at = writeTagged(frame, 0, APPENDS_TAG, size);
  at = writeTagged(frame, at, APPEND_TAGS.room, roomBytes);
  at = writeTagged(frame, at + frame.write(room, at), APPEND_TAGS.kind, kind);
  at = writeTagged(frame, at, APPEND_TAGS.sender, senderBytes);
  at = writeTagged(frame, at + frame.write(sender, at), APPEND_TAGS.body, body.length);
  frame.set(body, at);
  at = writeTagged(frame, at + body.length, APPEND_TAGS.key, keyBytes);
  at += frame.write(key, at);
  if (head !== undefined) at = writeTagged(frame, at, APPEND_TAGS.expectedHead, head);
  if (silent) at = writeTagged(frame, at, APPEND_TAGS.silent, 1);
  if (replacesSeq) at = writeTagged(frame, at, APPEND_TAGS.replacesSeq, replacesSeq);
  if (parentSeq) at = writeTagged(frame, at, APPEND_TAGS.parentSeq, parentSeq);
  if (reactsToSeq) at = writeTagged(frame, at, APPEND_TAGS.reactsToSeq, reactsToSeq);
  for (const member of mentions) {
    at = writeTagged(frame, at, APPEND_TAGS.mentions, Buffer.byteLength(member));
    at += frame.write(member, at);
  }
  if (asMember !== undefined)
    frame.write(asMember, writeTagged(frame, at, APPEND_TAGS.asMember, asMemberBytes));
  return frame;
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
    if (field === 1) results.push(readResult(reader, frame));
    else reader.skip(type, field);
  }
  return results;
}

function readResult(reader: BinaryReader, frame: Buffer): Appended | Refusal {
  const appended = { seq: 0, epochMs: 0, duplicate: false };
  let refusal: Refusal | undefined;
  for (const end = reader.uint32() + reader.pos; reader.pos < end; ) {
    const [field, type] = reader.tag();
    if (field === 1) appended.seq = readVarint(frame, reader);
    else if (field === 2) appended.epochMs = readVarint(frame, reader);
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
  deletions: Deletion[];
  signals: Array<{ sender: string; body: Buffer }>;
  signalsLost: boolean;
  caughtUp: boolean;
  damage?: { seq: number; detail: string };
  cursors: Cursor[];
  roomState?: Room;
  trimmedThroughSeq: number;
  destroyed: boolean;
  left: boolean;
  position?: Uint8Array;
  rewoundToSeq?: number;
  attempt?: number;
}

/**
 * Reads a SubscribeResponse, SubscribeInboxResponse or ConsumeResponse. They number their common fields alike, except
 * for 12 to 14, which the wire type tells apart.
 */
export function decodeDelivery(frame: Buffer): Delivery {
  const reader = new BinaryReader(frame);
  const delivery: Delivery = {
    room: "",
    messages: [],
    deletedSeqs: [],
    deletions: [],
    signals: [],
    signalsLost: false,
    caughtUp: false,
    cursors: [],
    trimmedThroughSeq: 0,
    destroyed: false,
    left: false,
  };
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === 1) delivery.room = reader.string();
    else if (field === 2) delivery.messages.push(readMessage(reader, frame));
    else if (field === 3) readSeqs(reader, type, delivery.deletedSeqs);
    else if (field === 4) delivery.caughtUp = reader.bool();
    else if (field === 5) delivery.damage = readDamage(reader);
    else if (field === 6) delivery.cursors.push(decode(CursorSchema, reader.bytes()));
    else if (field === 15) delivery.position = Buffer.from(reader.bytes());
    else if (field === 7) delivery.roomState = decode(RoomSchema, reader.bytes());
    else if (field === 8) delivery.trimmedThroughSeq = readVarint(frame, reader);
    else if (field === 9) delivery.destroyed = reader.bool();
    else if (field === 11) delivery.left = reader.bool();
    else if (field === 12 && type === WireType.Varint) delivery.rewoundToSeq = readVarint(frame, reader);
    else if (field === 13 && type === WireType.Varint) delivery.attempt = reader.uint32();
    else if (field === 14 && type === WireType.Varint) delivery.signalsLost = reader.bool();
    else if (field === 13) delivery.signals.push(decode(SignalSchema, reader.bytes()));
    else if (field === 12 || field === 14) delivery.deletions.push(decode(DeletionSchema, reader.bytes()));
    else reader.skip(type, field);
  }
  return delivery;
}

export interface MessagePage {
  messages: Message[];
  headSeq: number;
  hasMore: boolean;
  trimmedThroughSeq: number;
}

/** Reads a FetchResponse. */
export function decodePage(frame: Uint8Array): MessagePage {
  const reader = new BinaryReader(frame);
  const page: MessagePage = { messages: [], headSeq: 0, hasMore: false, trimmedThroughSeq: 0 };
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field === 1) page.messages.push(readMessage(reader, frame));
    else if (field === 2) page.headSeq = readVarint(frame, reader);
    else if (field === 3) page.hasMore = reader.bool();
    else if (field === 4) page.trimmedThroughSeq = readVarint(frame, reader);
    else reader.skip(type, field);
  }
  return page;
}

function readDamage(reader: BinaryReader): NonNullable<Delivery["damage"]> {
  const { seq, detail } = fromBinary(RoomDamageSchema, reader.bytes());
  return { seq: Number(seq), detail };
}

/** Protobuf lets a sender pack repeated numbers or send them one by one. */
function readSeqs(reader: BinaryReader, type: WireType, seqs: number[]): void {
  const end = (type === WireType.LengthDelimited ? reader.uint32() : 1) + reader.pos;
  while (reader.pos < end) seqs.push(Number(reader.uint64()));
}
