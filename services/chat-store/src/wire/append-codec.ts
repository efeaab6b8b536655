// AppendStream's frames are coded field by field, since the generated code costs more than the append does.

import { create, toBinary } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import {
  APPEND_TAGS,
  type AppendRequest,
  AppendResultSchema,
  type AppendStreamRequest,
} from "@postroom/contracts/chat";
import { fieldBytes, varintBytes, writeTagged } from "@postroom/contracts/varint";
import { Frame } from "@postroom/server/rpc/frame";
import { limitReached, type Refusal } from "@postroom/shared/refusal";
import { refusalToFields } from "@postroom/shared/refusal-wire";
import type { Appended } from "../rules/requests.js";

const TAG = { results: 0x0a, seq: 0x08, epochMs: 0x10, duplicate: 0x18 } as const;

const NO_BODY = new Uint8Array();

/** Refuses a frame as soon as it has too many appends, before they fill the heap. */
export function decodeAppends(frame: Buffer, appendsMax: number): AppendStreamRequest {
  const reader = new BinaryReader(frame);
  const appends: AppendRequest[] = [];
  while (reader.pos < reader.len) {
    const [field, type] = reader.tag();
    if (field !== 1 || type !== WireType.LengthDelimited) reader.skip(type, field);
    else if (appends.push(readAppend(reader)) > appendsMax) {
      throw limitReached("frame_appends_max", appendsMax, "the frame has too many appends");
    }
  }
  return { $typeName: "postroom.chat.v1.AppendStreamRequest", appends };
}

function readAppend(reader: BinaryReader): AppendRequest {
  const append: AppendRequest = {
    $typeName: "postroom.chat.v1.AppendRequest",
    room: "",
    kind: 0,
    sender: "",
    body: NO_BODY,
    idempotencyKey: "",
    expectedHead: undefined,
    silent: false,
    replacesSeq: 0n,
    asMember: undefined,
    parentSeq: 0n,
    reactsToSeq: 0n,
    mentions: [],
  };
  const end = reader.uint32() + reader.pos;
  while (reader.pos < end) {
    const tag = reader.uint32();
    if (tag === APPEND_TAGS.room) append.room = reader.string(true);
    else if (tag === APPEND_TAGS.kind) append.kind = reader.uint32();
    else if (tag === APPEND_TAGS.sender) append.sender = reader.string(true);
    else if (tag === APPEND_TAGS.body) append.body = reader.bytes();
    else if (tag === APPEND_TAGS.key) append.idempotencyKey = reader.string(true);
    else if (tag === APPEND_TAGS.expectedHead) append.expectedHead = BigInt(reader.uint64());
    else if (tag === APPEND_TAGS.silent) append.silent = reader.bool();
    else if (tag === APPEND_TAGS.replacesSeq) append.replacesSeq = BigInt(reader.uint64());
    else if (tag === APPEND_TAGS.asMember) append.asMember = reader.string(true);
    else if (tag === APPEND_TAGS.parentSeq) append.parentSeq = BigInt(reader.uint64());
    else if (tag === APPEND_TAGS.reactsToSeq) append.reactsToSeq = BigInt(reader.uint64());
    else if (tag === APPEND_TAGS.mentions) append.mentions.push(reader.string(true));
    else reader.skip(tag & 7, tag >>> 3);
  }
  if (reader.pos !== end) throw new RangeError("a field runs past the end of its append");
  return append;
}

/** What became of one append. A refusal is kept encoded, which is far smaller than the error. */
export type Result = Appended | Uint8Array;

export function refusedResult(refusal: Refusal): Result {
  return toBinary(AppendResultSchema, create(AppendResultSchema, { refusal: refusalToFields(refusal) }));
}

/** An AppendStreamResponse. */
export function frameOfResults(results: readonly Result[]): Frame {
  const sizes = results.map(sizeOf);
  const frame = new Frame(sizes.reduce((sum, size) => sum + fieldBytes(size), 0));
  const target = frame.message;
  let at = 0;
  results.forEach((result, index) => {
    at = writeTagged(target, at, TAG.results, sizes[index] ?? 0);
    if (result instanceof Uint8Array) {
      target.set(result, at);
      at += result.length;
    } else {
      at = writeTagged(target, at, TAG.seq, result.seq);
      at = writeTagged(target, at, TAG.epochMs, result.epochMs);
      if (result.duplicate) at = writeTagged(target, at, TAG.duplicate, 1);
    }
  });
  return frame;
}

function sizeOf(result: Result): number {
  if (result instanceof Uint8Array) return result.length;
  return 2 + varintBytes(result.seq) + varintBytes(result.epochMs) + (result.duplicate ? 2 : 0);
}
