// A frame of CallStream, in either direction, is a list of envelopes: an id, and one message in the field
// that says what it is. Envelopes are written here, so that a frame's size is known before it is made.

import { fieldBytes, varintBytes, writeTagged } from "./varint.js";

/** Fixed by the contract. */
export const CALL_STREAM = { frameBytesMax: 64 * 1024, frameCallsMax: 1024, refusalField: 2 } as const;

const ENVELOPE_TAG = 0x0a;
const ID_TAG = 0x08;
const LENGTH_DELIMITED = 2;

export interface Envelope {
  readonly id: number;
  readonly field: number;
  readonly message: Uint8Array;
  /** Further fields of the envelope, encoded. */
  readonly rest?: Uint8Array | undefined;
}

export function envelopeBytes(id: number, messageBytes: number, restBytes = 0): number {
  return fieldBytes(contentBytes(id, messageBytes) + restBytes);
}

/** Gives the offset after the envelope. */
export function writeEnvelope(
  target: Uint8Array,
  offset: number,
  { id, field, message, rest }: Envelope,
): number {
  let at = writeTagged(target, offset, ENVELOPE_TAG, contentBytes(id, message.length) + (rest?.length ?? 0));
  at = writeTagged(target, at, ID_TAG, id);
  at = writeTagged(target, at, (field << 3) | LENGTH_DELIMITED, message.length);
  target.set(message, at);
  at += message.length;
  if (rest) target.set(rest, at);
  return at + (rest?.length ?? 0);
}

function contentBytes(id: number, messageBytes: number): number {
  return 1 + varintBytes(id) + fieldBytes(messageBytes);
}
