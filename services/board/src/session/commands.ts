import { invalidField, limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import type { IntakeMark } from "../model/intake-mark.js";
import type { Command } from "../model/plan.js";
import { draftOf, idempotencyKeyOf, KNOWN_VERSION, type PostFields, personaOf } from "../model/post.js";
import { ENTRY_OVERHEAD_BYTES } from "../record/record.js";

// Turns input from gRPC or NATS into commands. Bad input throws a Refusal.

type Unversioned<Fields> = Omit<Fields, "v"> & { readonly v?: number | undefined };
type Extra = "toPaneIds" | "answers" | "person" | "subagent" | "cutBytes";
export type PostInput = Unversioned<Omit<PostFields, "replyTo" | Extra>> &
  Partial<Pick<PostFields, Extra>> & {
    readonly idempotencyKey?: string;
    readonly equalIsRetry?: boolean;
    readonly replyTo?: bigint | undefined;
  };
type RegisterInput = Unversioned<Pick<PostFields, "paneId" | "persona" | "ts">>;

export const DEFAULT_SESSION = "default";

export function isSessionName(text: string): boolean {
  return /^(?=[^:]{1,64}(:|$))[\w-]+(\.[\w-]+)*(:[a-z0-9_-]{1,32})?$/.test(text);
}

export function sessionName(text: string): string {
  if (text === "") return DEFAULT_SESSION;
  if (isSessionName(text)) return text;
  throw invalidField(
    "session",
    `is ${quote(text)} but must be 1 to 64 of A-Z, a-z, 0-9, _ and -, with single dots between, ` +
      "and for a named board then a colon and 1 to 32 of a-z, 0-9, _ and -",
  );
}

export function postCommand(conf: BoardConf, input: PostInput, intake?: IntakeMark): Command {
  const { v = KNOWN_VERSION, paneId, persona, kind, text, threadId, ts, toPaneId, toPersona } = input;
  const { idempotencyKey = "", toPaneIds = [], answers = false, person = false, cutBytes = 0 } = input;
  checkFields(conf, { idempotency_key: idempotencyKey });
  const replyTo = input.replyTo === undefined ? undefined : Number(input.replyTo);
  if (!Number.isSafeInteger(replyTo ?? 0)) throw invalidField("reply_to", "is too large to be an ordinal");
  const fields = {
    v,
    paneId,
    persona,
    kind,
    text,
    threadId,
    ts,
    toPaneId,
    toPersona,
    toPaneIds,
    replyTo,
    answers,
    person,
    subagent: input.subagent ?? false,
    cutBytes,
  };
  checkPost(conf, fields);
  return {
    type: "post",
    draft: draftOf(fields, Date.now(), idempotencyKeyOf(paneId, idempotencyKey)),
    equalIsRetry: input.equalIsRetry,
    intake,
  };
}

export function registerCommand(conf: BoardConf, input: RegisterInput, intake?: IntakeMark): Command {
  const { v = KNOWN_VERSION, paneId, ts } = input;
  if (paneId === "") throw invalidField("pane_id", "must not be empty");
  checkFields(conf, { pane_id: paneId, persona: input.persona });
  const persona = personaOf(paneId, input.persona);
  checkFitsRecord(conf, "registration", [paneId, persona]);
  return { type: "register", pane: { v, paneId, persona, ts, lastSeenMs: Date.now() }, intake };
}

export function checkPost(conf: BoardConf, post: PostFields): void {
  const { paneId, persona, kind, text, threadId, toPaneId, toPersona } = post;
  checkFields(conf, {
    pane_id: paneId,
    persona,
    kind,
    thread_id: threadId,
    to_pane_id: toPaneId,
    to_persona: toPersona,
    to_pane_ids: post.toPaneIds.join(),
  });
  checkText(conf, text);
}

export function checkText(conf: BoardConf, text: string): void {
  const size = Buffer.byteLength(text);
  const limit = conf.text_bytes_max;
  if (size <= limit) return;
  const metadata = { row: "text_bytes_max", limit, size };
  throw new Refusal("TEXT_TOO_LARGE", `the text is ${size} bytes; text_bytes_max is ${limit}`, metadata);
}

export function checkFitsRecord(
  { retention_bytes_max: limit }: BoardConf,
  what: string,
  texts: string[],
): void {
  if (Buffer.byteLength(JSON.stringify(texts)) + 2 * ENTRY_OVERHEAD_BYTES <= limit) return;
  throw limitReached("retention_bytes_max", limit, `the ${what} alone would fill the record`);
}

export function checkFields({ field_bytes_max: limit }: BoardConf, fields: Record<string, string>): void {
  for (const field in fields) {
    const size = Buffer.byteLength(fields[field] as string);
    if (size <= limit) continue;
    const metadata = { field, row: "field_bytes_max", limit };
    throw new Refusal("INVALID_FIELD", `${field} is ${size} bytes; field_bytes_max is ${limit}`, metadata);
  }
}
