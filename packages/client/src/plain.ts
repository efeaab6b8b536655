import {
  type DescField,
  type DescMessage,
  type Message,
  type MessageShape,
  ScalarType,
} from "@bufbuild/protobuf";
import * as codec from "@postroom/contracts/codec";
import { invalidField } from "@postroom/shared/refusal";
import { bytes, flag, requireKnown, text, UINT32_MAX, whole } from "./arguments.js";

const INT32_MAX = 2 ** 31 - 1;
/** The largest number below 2^63. A poster's clock may count nanoseconds. */
const INT64_MAX = 2 ** 63 - 1024;
/** The bytes in a result are views of its frame. One that is kept holds on to no more than this, or its own size. */
export const PINNED_BYTES_MAX = 128 * 1024;
const KEYS = new Map<DescMessage, readonly string[]>();

/** A generated message as callers see it: numbers for 64-bit fields, and no protobuf bookkeeping. */
export type Plain<T> = T extends bigint
  ? number
  : T extends Uint8Array
    ? Buffer
    : T extends readonly (infer Item)[]
      ? Plain<Item>[]
      : T extends object
        ? { [Key in keyof T as Exclude<Key, keyof Message>]: Plain<T[Key]> }
        : T;

/** A request in which only the named fields must be given. */
export type Request<T, Needed extends keyof Plain<T> = never> = Partial<Plain<T>> & Pick<Plain<T>, Needed>;

/** A request that `checked` has passed, or that the client made itself. */
export type Checked<Schema extends DescMessage> = Partial<Plain<MessageShape<Schema>>>;

/** A copy of a request. Throws INVALID_FIELD for a field that is unknown, or that the wire could not carry unchanged. */
export function checked<Schema extends DescMessage>(schema: Schema, request: unknown): Checked<Schema> {
  return wireFields("request", schema, request) as Checked<Schema>;
}

export function encodeChecked<Schema extends DescMessage>(
  schema: Schema,
  request: Checked<Schema>,
): Uint8Array {
  return codec.encode(schema, request as never);
}

/** Throws as `checked` does. */
export function encode(schema: DescMessage, request: unknown): Uint8Array {
  return encodeChecked(schema, checked(schema, request));
}

export function decode<Schema extends DescMessage>(
  schema: Schema,
  frame: Uint8Array,
): Plain<MessageShape<Schema>> {
  const message = codec.decode(schema, frame, PINNED_BYTES_MAX);
  return (codec.isPlain(schema) ? message : plain(message)) as Plain<MessageShape<Schema>>;
}

function plain(value: unknown): unknown {
  if (typeof value === "bigint") return Number(value);
  if (typeof value !== "object" || value === null) return value;
  // A copy, so that a body which is kept does not keep its whole frame.
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (Array.isArray(value)) return value.map(plain);
  const fields: Record<string, unknown> = {};
  for (const key in value) if (key !== "$typeName") fields[key] = plain(value[key as keyof object]);
  return fields;
}

function wireFields(what: string, schema: DescMessage, given: unknown): Record<string, unknown> {
  requireKnown(what, given, KEYS.get(schema) ?? keysOf(schema));
  const fields: Record<string, unknown> = {};
  for (const name in given) {
    const value: unknown = given[name as keyof object];
    if (value !== undefined) fields[name] = wireField(schema.field[name] as DescField, value);
  }
  return fields;
}

function keysOf(schema: DescMessage): readonly string[] {
  const keys = Object.keys(schema.field);
  KEYS.set(schema, keys);
  return keys;
}

function wireField(field: DescField, value: unknown): unknown {
  if (field.fieldKind !== "list") return wireValue(field, value);
  if (!Array.isArray(value)) throw invalidField(field.localName, "must be an array");
  return value.map((item) => wireValue(field, item));
}

function wireValue({ localName, message, scalar }: DescField, value: unknown): unknown {
  if (message) return wireFields(localName, message, value);
  switch (scalar) {
    case ScalarType.STRING:
      return text(localName, value);
    case ScalarType.BOOL:
      return flag(localName, value);
    case ScalarType.BYTES:
      return bytes(localName, value);
    case ScalarType.UINT64:
      return whole(localName, value);
    case ScalarType.INT64:
      return whole(localName, value, INT64_MAX);
    case ScalarType.INT32:
      return whole(localName, value, INT32_MAX, -INT32_MAX - 1);
    default:
      return whole(localName, value, UINT32_MAX);
  }
}
