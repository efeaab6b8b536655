import { crc32 } from "node:zlib";
import { invalidField } from "@postroom/shared/refusal";
import { ID_BYTES } from "../ids.js";

/** worker | the frame's number (6) | a checksum (4), which also covers the group's name */
const FRAME_BYTES = 6;
const SUM_BYTES = 4;
const POSITION_BYTES = ID_BYTES + FRAME_BYTES + SUM_BYTES;

/** The frames that one worker was sent, up to one of them. They are numbered from 1. */
export interface Position {
  readonly worker: string;
  readonly frame: number;
}

export function encodePosition(group: string, { worker, frame }: Position): Buffer {
  const bytes = Buffer.allocUnsafe(POSITION_BYTES);
  bytes.write(worker, "hex");
  const end = bytes.writeUIntBE(frame, ID_BYTES, FRAME_BYTES);
  bytes.writeUInt32BE(crc32(bytes.subarray(0, end), crc32(group)), end);
  return bytes;
}

/** The positions of an earlier release start with one more id. They name a worker that is not known, and so expire. */
export function decodePosition(group: string, given: Uint8Array): Position {
  const bytes = Buffer.from(given);
  const end = bytes.length - SUM_BYTES;
  if (
    bytes.length < POSITION_BYTES ||
    bytes.readUInt32BE(end) !== crc32(bytes.subarray(0, end), crc32(group))
  )
    throw invalidField("position", "did not come from a frame of this group");
  return {
    worker: bytes.toString("hex", 0, ID_BYTES),
    frame: bytes.readUIntBE(end - FRAME_BYTES, FRAME_BYTES),
  };
}
