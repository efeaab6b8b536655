import type { z } from "zod";
import type { Change, Effect, Progress } from "../model/board.js";
import { draftOf, type Post, postOf } from "../model/post.js";
import type { TaskFields } from "../model/work/task.js";
import { inCamelCase, inSnakeCase } from "./key-case.js";
import { agentKey, claimKey, eventKey, ordinalOf, paneKey, postKey, TASK_PREFIX } from "./keys.js";
import type { Entry } from "./record.js";
import { type StoredValue, storedValue } from "./stored-value.js";

/** A change with the id that its writer gave it, by which the writer can tell that it was stored. */
export interface StoredChange extends Change {
  readonly id: string;
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

export function encode(change: Change, id: string): Entry {
  const { effect, head, intake, nextEvent } = change;
  const value = Object.assign(
    { id, head, intake, next_event: nextEvent && inSnakeCase(nextEvent) },
    bodyOf(effect),
  );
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
  const { id, head, intake, next_event } = value;
  const change = { id, head, intake, effect, nextEvent: next_event && inCamelCase(next_event) };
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
  return type === "removal" || type === "release" || type === "forgetting" || type === "task-removal";
}

function keyOf({ effect, head }: Change): string {
  if (effect.type === "agent") return agentKey(effect.agent.paneId);
  if (effect.type === "forgetting") return agentKey(effect.paneId);
  if (effect.type === "event") return eventKey(effect.event.number);
  if (effect.type === "claim") return claimKey(effect.claim.key);
  if (effect.type === "release") return claimKey(effect.key);
  if (effect.type === "task-set") return TASK_PREFIX + effect.set.key;
  if (effect.type === "task") return TASK_PREFIX + effect.status.key;
  if (effect.type === "task-removal") return TASK_PREFIX + effect.key;
  if (effect.type === "pane") return paneKey(effect.pane.paneId);
  return effect.type === "removal" ? paneKey(effect.paneId) : postKey(head);
}

export function bodyOf(effect: Effect): { readonly [Field in keyof StoredValue]?: unknown } {
  switch (effect.type) {
    case "post":
      return { post: storedPost(effect.post) };
    case "pane":
      return { pane: inSnakeCase({ ...effect.pane, ts: String(effect.pane.ts) }) };
    case "agent": {
      const { run, worker } = effect.agent;
      return {
        agent: inSnakeCase({
          ...effect.agent,
          run: run && inSnakeCase(run),
          worker: worker && inSnakeCase(worker),
        }),
      };
    }
    case "task-set":
      return { task_set: inSnakeCase({ ...effect.set, tasks: effect.set.tasks.map(storedTask) }) };
    case "task":
      return { task: inSnakeCase(effect.status) };
    case "task-removal":
      return { task_removed: effect.key };
    case "claim":
      return { claim: inSnakeCase(effect.claim) };
    case "event":
      return { event: inSnakeCase(effect.event) };
    case "removal":
      return { removed: effect.paneId };
    case "release":
      return { released: effect.key };
    case "forgetting":
      return { forgotten: effect.paneId };
    case "omission":
      return { omitted: true };
  }
}

export function effectOf(value: Omit<StoredValue, "id">): Effect | undefined {
  const { head, post, pane, agent, claim, event, released, removed, forgotten, omitted } = value;
  const { task_set, task, task_removed } = value;
  if (omitted) return { type: "omission" };
  if (removed !== undefined) return { type: "removal", paneId: removed };
  if (released !== undefined) return { type: "release", key: released };
  if (task_removed !== undefined) return { type: "task-removal", key: task_removed };
  if (forgotten !== undefined) return { type: "forgetting", paneId: forgotten };
  if (claim) return { type: "claim", claim: { ...inCamelCase(claim), key: claim.key ?? claim.name } };
  if (task) return { type: "task", status: inCamelCase(task) };
  if (task_set)
    return { type: "task-set", set: { ...inCamelCase(task_set), tasks: task_set.tasks.map(inCamelCase) } };
  if (event) return { type: "event", event: inCamelCase(event) };
  if (agent) {
    const { run, worker } = agent;
    return {
      type: "agent",
      agent: { ...inCamelCase(agent), run: run && inCamelCase(run), worker: worker && inCamelCase(worker) },
    };
  }
  if (pane) return { type: "pane", pane: { ...inCamelCase(pane), ts: int64Of(pane.ts) } };
  return post && { type: "post", post: postIn(post, head) };
}

/** Without what is empty, so that a large plan fits in one entry. */
export function storedTask({ id, title, text, dependsOn, files }: TaskFields): object {
  const fields = Object.entries({ id, title, text, depends_on: dependsOn, files });
  return Object.fromEntries(fields.filter(([, value]) => value.length > 0));
}

/** Spelled out, for speed, and without what is empty. */
function storedPost(post: Post): object {
  const { toPaneIds, reached, root, replyTo } = post;
  return {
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
    root,
    key: post.idempotencyKey,
    reply_to: replyTo,
    to_pane_ids: toPaneIds.length > 0 ? toPaneIds : undefined,
    answers: post.answers || undefined,
    person: post.person || undefined,
    subagent: post.subagent || undefined,
    cut_bytes: post.cutBytes || undefined,
    reached: reached.length > 0 ? reached : undefined,
    answered: root && replyTo === undefined && !post.answered?.length ? undefined : post.answered,
  };
}

function postIn(post: NonNullable<StoredValue["post"]>, ordinal: number): Post {
  const { v, persona, kind, text, root, reached, answers = false, person = false } = post;
  const fields = {
    v,
    paneId: post.pane_id,
    persona,
    kind,
    text,
    threadId: post.thread_id,
    ts: int64Of(post.ts),
    toPaneId: post.to_pane_id,
    toPersona: post.to_persona,
    toPaneIds: post.to_pane_ids ?? [],
    replyTo: post.reply_to,
    answers,
    person,
    subagent: post.subagent ?? false,
    cutBytes: post.cut_bytes ?? 0,
  };
  const answered = post.answered ?? (root && post.reply_to === undefined ? [] : undefined);
  return postOf(draftOf(fields, post.arrived_ms, post.key), { ordinal, root, reached, answered });
}

function int64Of(digits: string): bigint {
  return BigInt.asIntN(64, BigInt(digits));
}
