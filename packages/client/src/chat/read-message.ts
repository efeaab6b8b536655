// A page of a timeline may hold a thousand reactions, so these read their tags and numbers straight from the frame.

import type { BinaryReader } from "@bufbuild/protobuf/wire";
import { readVarint } from "@postroom/contracts/varint";
import type { Message, Reaction } from "./types.js";

const NO_BODY = Buffer.alloc(0);
/** Up to this size, a loop copies bytes faster than a view of them can be made. */
const SHORT_BYTES_MAX = 64;

/** Reads the length-delimited Message at the reader's position in `frame`. */
export function readMessage(reader: BinaryReader, frame: Uint8Array): Message {
  const message: Message = {
    seq: 0,
    epochMs: 0,
    kind: 0,
    sender: "",
    body: NO_BODY,
    deleted: false,
    silent: false,
    replacesSeq: 0,
    editedSeq: 0,
    parentSeq: 0,
    reactsToSeq: 0,
    mentions: [],
    replyCount: 0,
    lastReplySeq: 0,
    reactions: [],
  };
  for (const end = readEnd(reader, frame); reader.pos < end; ) {
    const tag = readVarint(frame, reader);
    const field = tag >>> 3;
    if (field === 15) message.reactions.push(readReaction(reader, frame));
    else if (field === 1) message.seq = readVarint(frame, reader);
    else if (field === 2) message.epochMs = readVarint(frame, reader);
    else if (field === 3) message.kind = reader.uint32();
    else if (field === 4) message.sender = reader.string();
    else if (field === 5) message.body = readBody(reader, frame);
    else if (field === 6) message.deleted = reader.bool();
    else if (field === 7) message.silent = reader.bool();
    else if (field === 8) message.replacesSeq = readVarint(frame, reader);
    else if (field === 9) message.editedSeq = readVarint(frame, reader);
    else if (field === 10) message.parentSeq = readVarint(frame, reader);
    else if (field === 11) message.reactsToSeq = readVarint(frame, reader);
    else if (field === 12) message.mentions.push(reader.string());
    else if (field === 13) message.replyCount = readVarint(frame, reader);
    else if (field === 14) message.lastReplySeq = readVarint(frame, reader);
    else reader.skip(tag & 7, field);
  }
  return message;
}

function readReaction(reader: BinaryReader, frame: Uint8Array): Reaction {
  const reaction: Reaction = { body: NO_BODY, count: 0, ownSeq: 0 };
  for (const end = readEnd(reader, frame); reader.pos < end; ) {
    const tag = readVarint(frame, reader);
    const field = tag >>> 3;
    if (field === 1) reaction.body = readBody(reader, frame);
    else if (field === 2) reaction.count = readVarint(frame, reader);
    else if (field === 3) reaction.ownSeq = readVarint(frame, reader);
    else reader.skip(tag & 7, field);
  }
  return reaction;
}

/** A copy, so that a body which is kept does not keep its whole frame. */
function readBody(reader: BinaryReader, frame: Uint8Array): Buffer {
  const end = readEnd(reader, frame);
  const start = reader.pos;
  reader.pos = end;
  const body = Buffer.allocUnsafe(end - start);
  if (end - start > SHORT_BYTES_MAX)
    body.set(new Uint8Array(frame.buffer, frame.byteOffset + start, end - start));
  else for (let at = start; at < end; at++) body[at - start] = frame[at] as number;
  return body;
}

/** Reads a length, and gives the offset at which that many bytes end. */
function readEnd(reader: BinaryReader, frame: Uint8Array): number {
  const end = readVarint(frame, reader) + reader.pos;
  if (!(end <= frame.length)) throw new RangeError("a field reaches past the end of its frame");
  return end;
}
