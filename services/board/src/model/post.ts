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
  /** The ordinal of the post that it answers. */
  readonly replyTo?: number | undefined;
}

/** A post that has arrived and has no ordinal yet. */
export interface Draft extends PostFields {
  readonly arrivedMs: number;
  /** The same for a post and its retries. Undefined if ts is 0: such a post never counts as a retry. */
  readonly retryKey: string | undefined;
  /** A digest of the sender's pane id and the key that it gave, if it gave one. */
  readonly idempotencyKey: string | undefined;
}

export interface Post extends Draft {
  readonly ordinal: number;
  /** Whether it was its thread's root when it arrived. */
  readonly root: boolean;
}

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
    replyTo: fields.replyTo,
    arrivedMs,
    retryKey,
    idempotencyKey,
  };
}

/** Spelled out because a spread gives each post a shape of its own, which is several times slower. */
export function postOf(draft: Draft, ordinal: number, root: boolean): Post {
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
    replyTo: draft.replyTo,
    arrivedMs,
    retryKey,
    idempotencyKey: draft.idempotencyKey,
    ordinal,
    root,
  };
}

export function personaOf(paneId: string, persona: string): string {
  if (persona !== "" && !persona.includes("\u001f")) return persona;
  return `pane-${[...paneId].slice(0, FALLBACK_ID_CHARS).join("") || "unknown"}`;
}

/** Whether the thread id has the form "<the post's own pane id>/<anything>". */
export function mintedItsThread({ paneId, threadId }: PostFields): boolean {
  return paneId !== "" && threadId.length > paneId.length + 1 && threadId.startsWith(`${paneId}/`);
}

/** The UTF-8 size of all its strings. */
export function contentBytes(post: PostFields): number {
  const { paneId, persona, kind, text, threadId, toPaneId, toPersona } = post;
  return (
    Buffer.byteLength(text) + Buffer.byteLength(paneId + persona + kind + threadId + toPaneId + toPersona)
  );
}

/** Each pane has keys of its own, so one pane's key never swallows another's post. */
export function idempotencyKeyOf(paneId: string, key: string): string | undefined {
  return key === "" ? undefined : hash("sha256", JSON.stringify([paneId, key]), "base64");
}

/** A digest, so that the view does not hold each text twice. */
function retryKeyOf({ paneId, ts, threadId, kind, text, toPaneId, toPersona }: PostFields): string {
  // The recipient is identified by its pane id, or by its persona if the post names no pane.
  const identity = [paneId, String(ts), threadId, kind, text, toPaneId, toPaneId ? "" : toPersona];
  return hash("sha256", JSON.stringify(identity), "base64");
}
