// The messages of chat-store have generated codecs, over plain objects with plain numbers. All others go through
// protobuf-es, and have its shapes: bigints, and a $typeName.

import {
  create,
  type DescMessage,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from "@bufbuild/protobuf";
import { FieldReader } from "./coding/field-reader.js";
import { FieldWriter, type Init, type Write } from "./coding/field-writer.js";
import { PLAIN_CODECS, type PlainMessages } from "./gen/plain.js";

export type { Init };

type NameOf<Schema extends DescMessage> = MessageShape<Schema>["$typeName"];

/** A message as `decode` gives it. */
export type Decoded<Schema extends DescMessage> =
  NameOf<Schema> extends keyof PlainMessages ? PlainMessages[NameOf<Schema>] : MessageShape<Schema>;

/** A message as `encode` takes it. */
export type Encodable<Schema extends DescMessage> =
  NameOf<Schema> extends keyof PlainMessages ? Init<PlainMessages[NameOf<Schema>]> : MessageInitShape<Schema>;

interface PlainCodec {
  read(reader: FieldReader, end: number): unknown;
  readonly write: Write<never>;
}

const FIRST_LIST_TAG = 0x0a;
const CODECS = new Map<string, PlainCodec>(Object.entries(PLAIN_CODECS));
const writer = new FieldWriter();

export function isPlain(schema: DescMessage): boolean {
  return CODECS.has(schema.typeName);
}

/** Unknown fields are dropped. Fields of bytes are not copies, but for a plain message see `FieldReader`. */
export function decode<Schema extends DescMessage>(
  schema: Schema,
  bytes: Uint8Array,
  pinnedBytesMax?: number,
): Decoded<Schema> {
  const codec = CODECS.get(schema.typeName);
  const message = codec
    ? codec.read(new FieldReader(bytes, pinnedBytesMax), bytes.length)
    : fromBinary(schema, bytes, { readUnknownFields: false });
  return message as Decoded<Schema>;
}

/** The result begins with `prefixBytes` that the caller must fill. */
export function encode<Schema extends DescMessage>(
  schema: Schema,
  fields: Encodable<Schema>,
  prefixBytes = 0,
): Buffer {
  const codec = CODECS.get(schema.typeName);
  if (codec) return writer.encode(codec.write, fields as never, prefixBytes);
  const message = toBinary(schema, create(schema, fields as MessageInitShape<Schema>));
  const encoded = Buffer.allocUnsafe(prefixBytes + message.length);
  encoded.set(message, prefixBytes);
  return encoded;
}

/** The length of the list in a message's field 1. It decodes none of the items. */
export function countItems(bytes: Uint8Array): number {
  let count = 0;
  for (const reader = new FieldReader(bytes); reader.before(bytes.length); ) {
    const tag = reader.uint32();
    if (tag === FIRST_LIST_TAG) count++;
    reader.skip(tag);
  }
  return count;
}
