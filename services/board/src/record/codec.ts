import { z } from "zod";
import { STATES } from "../model/agents.js";
import type { Change, Effect, Progress } from "../model/board.js";
import { draftOf, postOf } from "../model/post.js";
import { agentKey, claimKey, ordinalOf, paneKey, postKey } from "./keys.js";
import type { Entry } from "./record.js";

/** A change with the id that its writer gave it, by which the writer can tell that it was stored. */
export interface StoredChange extends Change {
  readonly id: string;
}

const text = z.string();
const count = z.int().nonnegative();
/** Digits, because JSON numbers cannot hold every int64. */
const int64 = z.string().regex(/^-?\d{1,19}$/);
const sender = { v: z.int32(), pane_id: text, persona: text, ts: int64 };

export const storedValue = z.object({
  id: text,
  head: count,
  intake: z.object({ epoch: count, seq: count, ms: count.optional() }).optional(),
  post: z
    .object({
      ...sender,
      kind: text,
      text,
      thread_id: text,
      to_pane_id: text,
      to_persona: text,
      arrived_ms: count,
      root: z.boolean(),
      key: text.optional(),
      reply_to: count.optional(),
    })
    .optional(),
  pane: z.object({ ...sender, last_seen_ms: count }).optional(),
  agent: z
    .object({
      pane_id: text,
      persona: text,
      state: z.enum(STATES),
      note: text,
      state_since_ms: count,
      last_seen_ms: count,
      read_ordinal: count,
    })
    .optional(),
  claim: z
    .object({ name: text, pane_id: text, persona: text, claimed_ms: count, expires_ms: count })
    .optional(),
  released: text.optional(),
  removed: text.optional(),
  omitted: z.literal(true).optional(),
});
export type StoredValue = z.infer<typeof storedValue>;

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function encode(change: Change, id: string): Entry {
  const { effect, head, intake } = change;
  const value: StoredValue = Object.assign({ id, head, intake }, bodyOf(effect));
  return {
    key: keyOf(change),
    value: Buffer.from(JSON.stringify(value)),
    deleted: isDeletion(effect),
  };
}

/** Undefined if the value cannot be decoded, or does not belong under the entry's key. */
export function decode(entry: Entry): StoredChange | undefined {
  const value = parseJson(storedValue, entry.value);
  const effect = value && effectOf(value);
  if (!value || !effect) return undefined;
  const change = { id: value.id, head: value.head, intake: value.intake, effect };
  const placed = isDeletion(effect) ? ordinalOf(entry.key) === undefined : keyOf(change) === entry.key;
  return placed ? change : undefined;
}

/** How far its session had come when a value was written. Undefined if it cannot be decoded. */
export function progressIn(value: Uint8Array): Progress | undefined {
  const stored = parseJson(storedValue, value);
  return stored && { head: stored.head, intake: stored.intake };
}

/** Undefined unless the bytes are JSON of that shape. */
export function parseJson<Value>(shape: z.ZodType<Value>, bytes: Uint8Array): Value | undefined {
  try {
    return shape.parse(JSON.parse(utf8.decode(bytes)));
  } catch {
    return undefined;
  }
}

export function isDeletion({ type }: Effect): boolean {
  return type === "removal" || type === "release";
}

function keyOf({ effect, head }: Change): string {
  if (effect.type === "agent") return agentKey(effect.agent.paneId);
  if (effect.type === "claim") return claimKey(effect.claim.name);
  if (effect.type === "release") return claimKey(effect.name);
  if (effect.type === "pane") return paneKey(effect.pane.paneId);
  return effect.type === "removal" ? paneKey(effect.paneId) : postKey(head);
}

export function bodyOf(effect: Effect): Partial<StoredValue> {
  if (effect.type === "omission") return { omitted: true };
  if (effect.type === "removal") return { removed: effect.paneId };
  if (effect.type === "release") return { released: effect.name };
  if (effect.type === "claim") {
    const { name, paneId, persona, claimedMs, expiresMs } = effect.claim;
    return { claim: { name, pane_id: paneId, persona, claimed_ms: claimedMs, expires_ms: expiresMs } };
  }
  if (effect.type === "agent") {
    const { paneId, persona, state, note, stateSinceMs, lastSeenMs, readOrdinal } = effect.agent;
    const numbers = { state_since_ms: stateSinceMs, last_seen_ms: lastSeenMs, read_ordinal: readOrdinal };
    return { agent: { pane_id: paneId, persona, state, note, ...numbers } };
  }
  if (effect.type === "pane") {
    const { v, paneId, persona, ts, lastSeenMs } = effect.pane;
    return { pane: { v, pane_id: paneId, persona, ts: String(ts), last_seen_ms: lastSeenMs } };
  }
  const { post } = effect;
  return {
    post: {
      v: post.v,
      pane_id: post.paneId,
      persona: post.persona,
      ts: String(post.ts),
      kind: post.kind,
      text: post.text,
      thread_id: post.threadId,
      to_pane_id: post.toPaneId,
      to_persona: post.toPersona,
      arrived_ms: post.arrivedMs,
      root: post.root,
      key: post.idempotencyKey,
      reply_to: post.replyTo,
    },
  };
}

export function effectOf(value: Omit<StoredValue, "id">): Effect | undefined {
  const { head, post, pane, agent, claim, released, removed, omitted } = value;
  if (omitted) return { type: "omission" };
  if (removed !== undefined) return { type: "removal", paneId: removed };
  if (released !== undefined) return { type: "release", name: released };
  if (claim) {
    const { name, pane_id: paneId, persona, claimed_ms: claimedMs, expires_ms: expiresMs } = claim;
    return { type: "claim", claim: { name, paneId, persona, claimedMs, expiresMs } };
  }
  if (agent) {
    const { pane_id: paneId, persona, state, note } = agent;
    const { state_since_ms: stateSinceMs, last_seen_ms: lastSeenMs, read_ordinal: readOrdinal } = agent;
    return { type: "agent", agent: { paneId, persona, state, note, stateSinceMs, lastSeenMs, readOrdinal } };
  }
  if (pane) {
    const { v, pane_id: paneId, persona, last_seen_ms: lastSeenMs } = pane;
    return { type: "pane", pane: { v, paneId, persona, ts: int64Of(pane.ts), lastSeenMs } };
  }
  if (!post) return undefined;
  const { v, persona, kind, text, pane_id: paneId, thread_id: threadId } = post;
  const { to_pane_id: toPaneId, to_persona: toPersona, reply_to: replyTo } = post;
  const fields = {
    v,
    paneId,
    persona,
    kind,
    text,
    threadId,
    ts: int64Of(post.ts),
    toPaneId,
    toPersona,
    replyTo,
  };
  return { type: "post", post: postOf(draftOf(fields, post.arrived_ms, post.key), head, post.root) };
}

function int64Of(digits: string): bigint {
  return BigInt.asIntN(64, BigInt(digits));
}
