import { AppendStreamRequestSchema } from "@postroom/contracts/chat";
import { encode } from "@postroom/contracts/codec";
import type { TraceContext } from "@postroom/contracts/plain-chat";
import { invalidField, Refusal } from "@postroom/shared/refusal";
import { bytes, flag, requireKnown, text, texts, UINT32_MAX, whole } from "../arguments.js";
import { MESSAGE, passedOn } from "../passed-on.js";
import type { NewMessage } from "./types.js";

const APPEND_KEYS = [
  "room",
  "kind",
  "sender",
  "body",
  "idempotencyKey",
  "expectedHead",
  "silent",
  "replacesSeq",
  "asMember",
  "parentSeq",
  "reactsToSeq",
  "mentions",
];
/** No server may set body_bytes_max this high, so a larger body is not worth sending. */
const BODY_BYTES_CEILING = 4 * 1024 * 1024;

/** An AppendStreamRequest of one append. Any number of them, joined, are one AppendStreamRequest. */
export function encodeAppend(
  given: NewMessage & { deleted?: boolean },
  spareKey: string,
  trace?: TraceContext,
): Uint8Array {
  const message = passedOn(given, MESSAGE, APPEND_KEYS);
  requireKnown("message", message, APPEND_KEYS);
  if (given.deleted) throw invalidField("message", "has been deleted, so it has no body to append");
  const append = {
    room: text("room", message.room),
    kind: whole("kind", message.kind, UINT32_MAX),
    asMember: message.asMember === undefined ? undefined : text("asMember", message.asMember),
    sender: text("sender", message.sender),
    body: bytes("body", message.body),
    idempotencyKey: text("idempotencyKey", message.idempotencyKey ?? "") || spareKey,
    expectedHead:
      message.expectedHead === undefined ? undefined : whole("expectedHead", message.expectedHead),
    silent: flag("silent", message.silent ?? false),
    replacesSeq: whole("replacesSeq", message.replacesSeq ?? 0),
    parentSeq: whole("parentSeq", message.parentSeq ?? 0),
    reactsToSeq: whole("reactsToSeq", message.reactsToSeq ?? 0),
    mentions: message.mentions === undefined ? undefined : texts("mentions", message.mentions),
    trace,
  };
  if (append.body.length > BODY_BYTES_CEILING) throw bodyTooLarge(append.body.length);
  return encode(AppendStreamRequestSchema, { appends: [append] });
}

function bodyTooLarge(size: number): Refusal {
  const detail = `the body is ${size} bytes, and body_bytes_max is always under ${BODY_BYTES_CEILING}`;
  return new Refusal("BODY_TOO_LARGE", detail, { row: "body_bytes_max", limit: BODY_BYTES_CEILING, size });
}
