import { z } from "zod";
import type { Change, Effect } from "../model/board.js";
import { draftOf, postOf } from "../model/post.js";
import { ordinalOf, paneKey, postKey } from "./keys.js";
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

const storedValue = z.object({
  id: text,
  head: count,
  intake: z.object({ epoch: count, seq: count }).optional(),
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
    })
    .optional(),
  pane: z.object({ ...sender, last_seen_ms: count }).optional(),
  removed: text.optional(),
  omitted: z.literal(true).optional(),
});
type StoredValue = z.infer<typeof storedValue>;

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function encode(change: Change, id: string): Entry {
  const { effect, head, intake } = change;
  const value: StoredValue = Object.assign({ id, head, intake }, bodyOf(effect));
  return {
    key: keyOf(change),
    value: Buffer.from(JSON.stringify(value)),
    deleted: effect.type === "removal",
  };
}

/** Undefined if the value cannot be decoded, or does not belong under the entry's key. */
export function decode(entry: Entry): StoredChange | undefined {
  let value: StoredValue;
  try {
    value = storedValue.parse(JSON.parse(utf8.decode(entry.value)));
  } catch {
    return undefined;
  }
  const effect = effectOf(value);
  if (!effect) return undefined;
  const change = { id: value.id, head: value.head, intake: value.intake, effect };
  const placed = effect.type === "removal" ? ordinalOf(entry.key) === undefined : keyOf(change) === entry.key;
  return placed ? change : undefined;
}

function keyOf({ effect, head }: Change): string {
  if (effect.type === "pane") return paneKey(effect.pane.paneId);
  return effect.type === "removal" ? paneKey(effect.paneId) : postKey(head);
}

function bodyOf(effect: Effect): Partial<StoredValue> {
  if (effect.type === "omission") return { omitted: true };
  if (effect.type === "removal") return { removed: effect.paneId };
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
    },
  };
}

function effectOf({ head, post, pane, removed, omitted }: StoredValue): Effect | undefined {
  if (omitted) return { type: "omission" };
  if (removed !== undefined) return { type: "removal", paneId: removed };
  if (pane) {
    const { v, pane_id: paneId, persona, last_seen_ms: lastSeenMs } = pane;
    return { type: "pane", pane: { v, paneId, persona, ts: int64Of(pane.ts), lastSeenMs } };
  }
  if (!post) return undefined;
  const { v, persona, kind, text, pane_id: paneId, thread_id: threadId } = post;
  const { to_pane_id: toPaneId, to_persona: toPersona } = post;
  const fields = { v, paneId, persona, kind, text, threadId, ts: int64Of(post.ts), toPaneId, toPersona };
  return { type: "post", post: postOf(draftOf(fields, post.arrived_ms, post.key), head, post.root) };
}

function int64Of(digits: string): bigint {
  return BigInt.asIntN(64, BigInt(digits));
}
