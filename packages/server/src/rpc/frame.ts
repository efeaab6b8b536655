import type { DescMessage } from "@bufbuild/protobuf";
import { type Encodable, encode } from "@postroom/contracts/codec";

const PREFIX_BYTES = 5;

/** One response as it goes on the wire. Any number of calls can send it without a copy. */
export class Frame {
  /** gRPC's prefix (a byte that says "not compressed", then the length), followed by the message. */
  readonly bytes: Buffer;

  private constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  static encode<Schema extends DescMessage>(schema: Schema, fields: Encodable<Schema>): Frame {
    return Frame.#prefixed(encode(schema, fields, PREFIX_BYTES));
  }

  /** Makes a frame whose `message` the caller must fill. */
  static ofSize(messageBytes: number): Frame {
    return Frame.#prefixed(Buffer.allocUnsafe(PREFIX_BYTES + messageBytes));
  }

  /** Several responses that go out in one write. The result has no `message` of its own. */
  static joined(frames: readonly Frame[]): Frame {
    return frames.length === 1
      ? (frames[0] as Frame)
      : new Frame(Buffer.concat(frames.map(({ bytes }) => bytes)));
  }

  static #prefixed(bytes: Buffer): Frame {
    bytes[0] = 0;
    bytes.writeUInt32BE(bytes.length - PREFIX_BYTES, 1);
    return new Frame(bytes);
  }

  get message(): Buffer {
    return this.bytes.subarray(PREFIX_BYTES);
  }
}
