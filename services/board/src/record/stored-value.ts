// The JSON of an entry. A field that format 3 added has a default.

import { z } from "zod";
import { EVENT_KINDS } from "../model/agents/events.js";
import { LOSSES, RUN_LIMITS } from "../model/agents/run.js";
import { STATES } from "../model/agents/state.js";
import { EARLIER_CALLS_MAX, STORED_TASK_STATES } from "../model/work/task.js";

const text = z.string();
export const count = z.int().nonnegative();
const flag = z.boolean();
/** Digits, because JSON numbers cannot hold every int64. */
const int64 = z.string().regex(/^-?\d{1,19}$/);
const sender = { v: z.int32(), pane_id: text, persona: text, ts: int64 };

const post = z.object({
  ...sender,
  kind: text,
  text,
  thread_id: text,
  to_pane_id: text,
  to_persona: text,
  arrived_ms: count,
  root: flag,
  key: text.optional(),
  reply_to: count.optional(),
  to_pane_ids: z.array(text).optional(),
  answers: flag.optional(),
  person: flag.optional(),
  subagent: flag.optional(),
  cut_bytes: count.optional(),
  reached: z.array(text).optional(),
  answered: z.array(count).optional(),
});

const prompts = z.array(z.object({ subagent: text, note: text, since: count })).max(RUN_LIMITS.prompts);
const subagents = z.array(text).max(RUN_LIMITS.subagents);

const run = z.object({
  program: text,
  host: text,
  process: text,
  project: text,
  asked: text,
  seat: text,
  conversations: z.array(text).max(RUN_LIMITS.conversations),
  hooked: flag,
  pulsed: flag,
  yielded: flag,
  resting: flag,
  prompts,
  subagents,
  held_until_ms: count,
  lost: z.enum(LOSSES).optional(),
  was: z.object({ state: z.enum(STATES), question: count, prompts, subagents }).optional(),
  waiter: count,
  woken_ms: count,
  nudged: flag,
  woken_through: count,
  wakes: z.record(text, count),
  wake_refused: flag,
});

const agent = z.object({
  pane_id: text,
  persona: text,
  state: z.enum(STATES),
  note: text,
  state_since_ms: count,
  last_seen_ms: count,
  read_ordinal: count,
  person: flag.default(false),
  blocked_on: count.default(0),
  blocked_after: count.default(0),
  asked_after: count.default(0),
  persona_after: count.default(0),
  displaced_seen_ms: count.default(0),
  run: run.optional(),
  worker: z.object({ project: text, offered_ms: count }).optional(),
});

const lease = {
  pane_id: text,
  persona: text,
  expires_ms: count,
  unseen_ms: count.default(0),
  strict: flag.default(false),
};
const texts = z.array(text).default([]);

/** One from before format 3 has its name as its key. */
const claim = z.object({
  key: text.optional(),
  project: text.default(""),
  name: text,
  files: texts,
  ...lease,
  claimed_ms: count,
});

/** These keys are part of NATS subjects. */
const setKey = z.string().regex(/^[0-9a-f]{16}$/);
const taskKey = z.string().regex(/^[0-9a-f]{16}-\d{1,9}$/);

const taskSet = z.object({
  key: setKey,
  number: count,
  project: text,
  lead: text,
  added_ms: count,
  tasks: z.array(
    z.object({ id: text, title: text.default(""), text: text.default(""), depends_on: texts, files: texts }),
  ),
});

const task = z.object({
  key: taskKey,
  state: z.enum(STORED_TASK_STATES),
  ...lease,
  since_ms: count,
  step: count.min(1),
  worker: text,
  reviewer: text,
  changed_by: text,
  call: text,
  note: text,
  earlier_calls: z.array(text.max(64)).max(EARLIER_CALLS_MAX),
  lost_in: z.enum(["active", "review"]).optional(),
});

const event = z.object({
  number: count.min(1),
  at_ms: count,
  pane_id: text,
  persona: text,
  kind: z.enum(EVENT_KINDS),
  text,
  project: text.optional(),
  task_id: text.optional(),
});

export const intakeMark = z.object({ epoch: count, seq: count, ms: count.optional() });

export const storedValue = z.object({
  id: text,
  /** The newest ordinal at the time. */
  head: count,
  /** The last NATS message that had been taken in. */
  intake: intakeMark.optional(),
  post: post.optional(),
  pane: z.object({ ...sender, last_seen_ms: count }).optional(),
  agent: agent.optional(),
  claim: claim.optional(),
  task_set: taskSet.optional(),
  task: task.optional(),
  event: event.optional(),
  /** A copy of the event that follows, which the next write stores if this one was cut short. */
  next_event: event.optional(),
  released: text.optional(),
  task_removed: z.union([setKey, taskKey]).optional(),
  removed: text.optional(),
  forgotten: text.optional(),
  /** In place of a post that was too large to store. */
  omitted: z.literal(true).optional(),
});
export type StoredValue = z.infer<typeof storedValue>;
