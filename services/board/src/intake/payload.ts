import { invalidField } from "@postroom/shared/refusal";
import type { PostInput } from "../session/commands.js";
import { isObject, type Json, looseJson, textOf } from "./loose-json.js";

export type Verb = "post" | "register";

const ENVELOPE_TYPES: Readonly<Record<Verb, string>> = { post: "MsgBoardPost", register: "MsgBoardRegister" };
const DECIMAL = /^([+-]?\d{1,19})(\.\d*)?$/;
const SCIENTIFIC = /^[+-]?\d{1,19}(\.\d+)?e[+-]?\d{1,3}$/i;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|[+-]\d\d:?\d\d)?$/i;

/**
 * Reads a NATS message: a JSON object, bare or in an envelope. A field that is absent or null is empty, one
 * that is unknown is ignored, and one of another type is taken wherever its meaning is plain. Anything else
 * throws a Refusal, whose message holds none of the payload.
 */
export function readPayload(verb: Verb, data: Uint8Array): PostInput {
  const body = bodyOf(verb, objectOf("payload", looseJson("payload", textOf(data))));
  return {
    v: versionOf(stringOf(body, "v").trim()),
    paneId: stringOf(body, "pane_id"),
    persona: stringOf(body, "persona"),
    kind: stringOf(body, "kind"),
    text: stringOf(body, "text"),
    threadId: stringOf(body, "thread_id"),
    ts: timeOf("ts", stringOf(body, "ts").trim()),
    toPaneId: stringOf(body, "to_pane_id"),
    toPersona: stringOf(body, "to_persona"),
    replyTo: ordinalOf(body.reply_to),
    answers: body.answers === true || body.answers === "true" || body.answers === "1",
  };
}

/** Which threads a query asks for. */
export interface Query {
  /** In the unit of the posters' ts. */
  readonly since: bigint | undefined;
  readonly limit: number;
}

/** Reads the body of a query, which may be empty. A `since` or `limit` of 0 or less leaves nothing out. */
export function readQuery(data: Uint8Array): Query {
  const body = objectOf("payload", looseJson("payload", textOf(data).trim() || "{}") ?? {});
  const since = timeOf("since", stringOf(body, "since").trim());
  const limit = Number(stringOf(body, "limit"));
  if (!Number.isInteger(limit)) throw invalidField("limit", "must be a whole number");
  return { since: since > 0n ? since : undefined, limit: limit > 0 ? limit : Number.POSITIVE_INFINITY };
}

function bodyOf(verb: Verb, value: Json): Json {
  const enveloped = typeof value.t === "string" && ("p" in value || value.t.startsWith("Msg"));
  // A bare post may have fields of its own named t and p.
  const isBare =
    !enveloped || (!String(value.t).startsWith("Msg") && ("text" in value || "pane_id" in value));
  if (isBare) return value;
  if (value.t !== ENVELOPE_TYPES[verb]) throw invalidField("t", `must be ${ENVELOPE_TYPES[verb]}`);
  return objectOf("p", value.p);
}

/** An object that was encoded twice arrives as a string. */
function objectOf(field: string, value: unknown): Json {
  const object = typeof value === "string" ? looseJson(field, value) : value;
  if (!isObject(object)) throw invalidField(field, "is not a JSON object");
  return object;
}

function stringOf(body: Json, field: string): string {
  const value = body[field] ?? "";
  if (typeof value === "object") throw invalidField(field, "must not be an object or a list");
  return String(value).toWellFormed();
}

/** A fleet may have a reply_to of its own, such as a subject or a pane. That is ignored, and the post is kept. */
function ordinalOf(value: unknown): bigint | undefined {
  const [, digits] = (typeof value === "string" && /^#?([1-9]\d{0,14})$/.exec(value.trim())) || [];
  return digits ? BigInt(digits) : undefined;
}

function versionOf(text: string): number | undefined {
  if (text === "") return undefined;
  const version = Number(text);
  if ((version | 0) !== version) throw invalidField("v", "must be a 32-bit integer");
  return version | 0;
}

function timeOf(field: string, text: string): bigint {
  const ts = text === "" ? 0n : wholeOf(text);
  if (ts === undefined || BigInt.asIntN(64, ts) !== ts) {
    throw invalidField(field, "must be a 64-bit number or an ISO 8601 time");
  }
  return ts;
}

/** A fraction is cut off. A time is taken in milliseconds, and as UTC unless it has a zone. */
function wholeOf(text: string): bigint | undefined {
  const [, digits] = DECIMAL.exec(text) ?? [];
  if (digits) return BigInt(digits);
  const [, date, time, zone = "Z"] = ISO_TIME.exec(text) ?? [];
  const value = SCIENTIFIC.test(text)
    ? Number(text)
    : date
      ? Date.parse(`${date}T${time}${zone}`)
      : Number.NaN;
  return Number.isFinite(value) ? BigInt(Math.trunc(value)) : undefined;
}
