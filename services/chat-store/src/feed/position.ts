import { crc32 } from "node:zlib";
import { invalidField } from "@postroom/shared/refusal";
import { ID_BYTES } from "./ids.js";

/** replica | worker | the frame's number (6) | a checksum (4), which also covers the group's name */
const AT = { worker: ID_BYTES, frame: 2 * ID_BYTES, sum: 2 * ID_BYTES + 6, end: 2 * ID_BYTES + 10 } as const;

/** What a `position` on the wire stands for: the frames that one worker was sent, up to one of them. */
export interface FramePosition {
  /** The replica that sent them, and remembers what they held. */
  readonly replica: string;
  readonly worker: string;
  readonly frame: number;
}

export function encodePosition(group: string, { replica, worker, frame }: FramePosition): Buffer {
  const bytes = Buffer.allocUnsafe(AT.end);
  bytes.write(replica + worker, "hex");
  bytes.writeUIntBE(frame, AT.frame, AT.sum - AT.frame);
  bytes.writeUInt32BE(crc32(bytes.subarray(0, AT.sum), crc32(group)), AT.sum);
  return bytes;
}

export function decodePosition(group: string, given: Uint8Array): FramePosition {
  const bytes = Buffer.from(given);
  if (
    bytes.length !== AT.end ||
    bytes.readUInt32BE(AT.sum) !== crc32(bytes.subarray(0, AT.sum), crc32(group))
  )
    throw invalidField("position", "did not come from a frame of this group");
  return {
    replica: bytes.toString("hex", 0, AT.worker),
    worker: bytes.toString("hex", AT.worker, AT.frame),
    frame: bytes.readUIntBE(AT.frame, AT.sum - AT.frame),
  };
}
