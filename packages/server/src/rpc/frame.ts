import { create, type DescMessage, type MessageInitShape, toBinary } from "@bufbuild/protobuf";

const PREFIX_BYTES = 5;

/** One response as it goes on the wire. Any number of calls can send it without a copy. */
export class Frame {
  /** gRPC's prefix (a byte that says "not compressed", then the length), followed by the message. */
  readonly bytes: Buffer;

  /** Makes a frame whose `message` the caller must fill. */
  constructor(messageBytes: number) {
    this.bytes = Buffer.allocUnsafe(PREFIX_BYTES + messageBytes);
    this.bytes[0] = 0;
    this.bytes.writeUInt32BE(messageBytes, 1);
  }

  static of(message: Uint8Array): Frame {
    const frame = new Frame(message.length);
    frame.bytes.set(message, PREFIX_BYTES);
    return frame;
  }

  static encode<Schema extends DescMessage>(schema: Schema, init: MessageInitShape<Schema>): Frame {
    return Frame.of(toBinary(schema, create(schema, init)));
  }

  /** Several responses that go out in one write. The result has no `message` of its own. */
  static joined(frames: readonly Frame[]): Frame {
    if (frames.length === 1) return frames[0] as Frame;
    const all = new Frame(frames.reduce((sum, { bytes }) => sum + bytes.length, -PREFIX_BYTES));
    frames.reduce((at, { bytes }) => at + bytes.copy(all.bytes, at), 0);
    return all;
  }

  get message(): Buffer {
    return this.bytes.subarray(PREFIX_BYTES);
  }
}
