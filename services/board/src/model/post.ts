import { hash } from "node:crypto";

/** What a poster sends. */
export interface PostFields {
  readonly v: number;
  readonly paneId: string;
  readonly persona: string;
  readonly kind: string;
  readonly text: string;
  readonly threadId: string;
  readonly ts: bigint;
  readonly toPaneId: string;
  readonly toPersona: string;
  readonly toPaneIds: readonly string[];
  /** The ordinal of the post that it replies to. */
  readonly replyTo?: number | undefined;
  readonly answers: boolean;
  readonly person: boolean;
  readonly subagent: boolean;
  readonly cutBytes: number;
}

/** A post that has arrived and has no ordinal yet. */
export interface Draft extends PostFields {
  readonly arrivedMs: number;
  /** The same for a post and its retries. Undefined if ts is 0: such a post never counts as a retry. */
  readonly retryKey: string | undefined;
  /** A digest of the sender's pane id and the key that it gave, if it gave one. */
  readonly idempotencyKey: string | undefined;
}

/** What the board decided of a post when it arrived. */
export interface Placing {
  readonly ordinal: number;
  /** Whether it was its thread's root. */
  readonly root: boolean;
  /** The panes that "human" and "all" stood for, and an asker whom it answers from another thread. */
  readonly reached?: readonly string[] | undefined;
  /** The ordinals of the questions that it closed. Undefined if it was stored before format 3. */
  readonly answered?: readonly number[] | undefined;
}

export interface Post extends Draft, Placing {
  readonly reached: readonly string[];
}

/** Shared, since most posts have nothing in their lists. */
const NONE: readonly never[] = [];
const PERSON_PREFIX = "person:";
const LIST_ITEM_BYTES = 8;

export const KNOWN_VERSION = 1;
const FALLBACK_ID_CHARS = 8;

export function draftOf(fields: PostFields, arrivedMs: number, idempotencyKey?: string): Draft {
  const { v, paneId, kind, text, threadId, ts, toPaneId, toPersona } = fields;
  const persona = personaOf(paneId, fields.persona);
  const retryKey = ts === 0n ? undefined : retryKeyOf(fields);
  return {
    v,
    paneId,
    persona,
    kind,
    text,
    threadId,
    ts,
    toPaneId,
    toPersona,
    toPaneIds: fields.toPaneIds.length > 0 ? fields.toPaneIds : NONE,
    replyTo: fields.replyTo,
    answers: fields.answers,
    person: fields.person || isPersonId(paneId),
    subagent: fields.subagent,
    cutBytes: fields.cutBytes,
    arrivedMs,
    retryKey,
    idempotencyKey,
  };
}

/** Spelled out because a spread gives each post a shape of its own, which is several times slower. */
export function postOf(draft: Draft, { ordinal, root, reached, answered }: Placing): Post {
  const { v, paneId, persona, kind, text, threadId, ts, toPaneId, toPersona, arrivedMs, retryKey } = draft;
  return {
    v,
    paneId,
    persona,
    kind,
    text,
    threadId,
    ts,
    toPaneId,
    toPersona,
    toPaneIds: draft.toPaneIds,
    replyTo: draft.replyTo,
    answers: draft.answers,
    person: draft.person,
    subagent: draft.subagent,
    cutBytes: draft.cutBytes,
    arrivedMs,
    retryKey,
    idempotencyKey: draft.idempotencyKey,
    ordinal,
    root,
    reached: reached?.length ? reached : NONE,
    answered: answered?.length === 0 ? NONE : answered,
  };
}

export function isPersonId(paneId: string): boolean {
  return paneId.startsWith(PERSON_PREFIX);
}

export function personaOf(paneId: string, persona: string): string {
  if (persona !== "" && !persona.includes("\u001f")) return persona;
  return `pane-${[...paneId].slice(0, FALLBACK_ID_CHARS).join("") || "unknown"}`;
}

/** Whether the thread id has the form "<the post's own pane id>/<anything>". */
export function mintedItsThread({ paneId, threadId }: PostFields): boolean {
  return paneId !== "" && threadId.length > paneId.length + 1 && threadId.startsWith(`${paneId}/`);
}

/** The size of the strings and lists that a reader is given. */
export function contentBytes(post: Post): number {
  const { paneId, persona, kind, text, threadId, toPaneId, toPersona, toPaneIds, answered = NONE } = post;
  const names = paneId + persona + kind + threadId + toPaneId + toPersona + toPaneIds.join("");
  return (
    Buffer.byteLength(text) +
    Buffer.byteLength(names) +
    (toPaneIds.length + answered.length) * LIST_ITEM_BYTES
  );
}

/** Each pane has keys of its own, so one pane's key never swallows another's post. */
export function idempotencyKeyOf(paneId: string, key: string): string | undefined {
  return key === "" ? undefined : hash("sha256", JSON.stringify([paneId, key]), "base64");
}

/** A digest, so that the view does not hold each text twice. */
function retryKeyOf({
  paneId,
  ts,
  threadId,
  kind,
  text,
  toPaneId,
  toPersona,
  toPaneIds,
}: PostFields): string {
  // The recipient is identified by its pane id, or by its persona if the post names no pane.
  const identity = [
    paneId,
    String(ts),
    threadId,
    kind,
    text,
    toPaneId,
    toPaneId ? "" : toPersona,
    ...toPaneIds,
  ];
  return hash("sha256", JSON.stringify(identity), "base64");
}
