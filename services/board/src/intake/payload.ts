import { invalidField } from "@postroom/shared/refusal";
import type { PostInput } from "../session/commands.js";

export type Verb = "post" | "register";
type Json = Readonly<Record<string, unknown>>;

const ENVELOPE_TYPES: Readonly<Record<Verb, string>> = { post: "MsgBoardPost", register: "MsgBoardRegister" };
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const INTEGER = /^-?\d{1,19}$/;
const utf8 = new TextDecoder("utf-8", { fatal: true });

/**
 * Reads a NATS message: a JSON object, bare or in an envelope. A field that is absent or null is empty, and
 * one that is unknown is ignored. Anything else throws a Refusal, whose message holds none of the payload.
 */
export function readPayload(verb: Verb, data: Uint8Array): PostInput {
  const json = textOf(data);
  const body = bodyOf(verb, json);
  const isRounded = typeof body.ts === "number" && Math.abs(body.ts) > Number.MAX_SAFE_INTEGER;
  return {
    v: versionOf(body.v),
    paneId: stringOf(body, "pane_id"),
    persona: stringOf(body, "persona"),
    kind: stringOf(body, "kind"),
    text: stringOf(body, "text"),
    threadId: stringOf(body, "thread_id"),
    ts: int64Of(isRounded ? bodyOf(verb, quoteIntegers(json)).ts : body.ts),
    toPaneId: stringOf(body, "to_pane_id"),
    toPersona: stringOf(body, "to_persona"),
  };
}

function textOf(data: Uint8Array): string {
  try {
    return utf8.decode(data);
  } catch {
    throw invalidField("payload", "is not UTF-8");
  }
}

function bodyOf(verb: Verb, json: string): Json {
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw invalidField("payload", "is not JSON");
  }
  if (!isObject(value)) throw invalidField("payload", "is not a JSON object");
  const enveloped = typeof value.t === "string" && ("p" in value || value.t.startsWith("Msg"));
  if (!enveloped) return value;
  if (value.t !== ENVELOPE_TYPES[verb]) throw invalidField("t", `must be ${ENVELOPE_TYPES[verb]}`);
  if (!isObject(value.p)) throw invalidField("p", "is not a JSON object");
  return value.p;
}

function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Turns integers into strings. JSON.parse would round a ts in nanoseconds, and make a new post look like a retry. */
function quoteIntegers(json: string): string {
  return json.replace(STRING_OR_NUMBER, (token) => (INTEGER.test(token) ? `"${token}"` : token));
}

function stringOf(body: Json, field: string): string {
  const value = body[field] ?? "";
  if (typeof value !== "string") throw invalidField(field, "must be a string");
  return value.toWellFormed();
}

function versionOf(value: unknown): number | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value !== "number" || (value | 0) !== value) throw invalidField("v", "must be a 32-bit integer");
  return value | 0;
}

function int64Of(value: unknown): bigint {
  let ts: bigint | undefined;
  if (value === undefined || value === null) ts = 0n;
  if (typeof value === "number" && Number.isFinite(value)) ts = BigInt(Math.trunc(value));
  if (typeof value === "string" && INTEGER.test(value)) ts = BigInt(value);
  if (ts === undefined || BigInt.asIntN(64, ts) !== ts) throw invalidField("ts", "must be a 64-bit number");
  return ts;
}
