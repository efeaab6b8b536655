// A frame of CallStream, in either direction, is a list of envelopes: an id, and one message in the field
// that says what it is. Envelopes are coded here, so that the messages inside pass through already encoded.

import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { fieldBytes, varintBytes, writeTagged } from "./varint.js";

/** Fixed by the contract. */
export const CALL_STREAM = { frameBytesMax: 64 * 1024, frameCallsMax: 1024, refusalField: 2 } as const;

const ENVELOPE_TAG = 0x0a;
const ID_TAG = 0x08;

export interface Envelope {
  readonly id: number;
  readonly field: number;
  readonly message: Uint8Array;
}

export function envelopeBytes(id: number, messageBytes: number): number {
  return fieldBytes(contentBytes(id, messageBytes));
}

/** Gives the offset after the envelope. */
export function writeEnvelope(target: Uint8Array, offset: number, { id, field, message }: Envelope): number {
  let at = writeTagged(target, offset, ENVELOPE_TAG, contentBytes(id, message.length));
  at = writeTagged(target, at, ID_TAG, id);
  at = writeTagged(target, at, (field << 3) | WireType.LengthDelimited, message.length);
  target.set(message, at);
  return at + message.length;
}

/** The messages are parts of `frame`, not copies. */
export function readEnvelopes(frame: Uint8Array): Envelope[] {
  const reader = new BinaryReader(frame);
  const envelopes: Envelope[] = [];
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag === ENVELOPE_TAG) envelopes.push(readEnvelope(reader, frame));
    else reader.skip(tag & 7, tag >>> 3);
  }
  return envelopes;
}

function readEnvelope(reader: BinaryReader, frame: Uint8Array): Envelope {
  const envelope = { id: 0, field: 0, message: frame };
  for (const end = reader.uint32() + reader.pos; reader.pos < end; ) {
    const tag = reader.uint32();
    if (tag === ID_TAG) envelope.id = reader.uint32();
    else if ((tag & 7) === WireType.LengthDelimited && envelope.field === 0) {
      envelope.field = tag >>> 3;
      envelope.message = reader.bytes();
    } else reader.skip(tag & 7, tag >>> 3);
  }
  return envelope;
}

function contentBytes(id: number, messageBytes: number): number {
  return 1 + varintBytes(id) + fieldBytes(messageBytes);
}
