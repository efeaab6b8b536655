import { noteOf } from "../cut.js";
import { type Post, personaOf } from "../post.js";
import type { Run } from "./run.js";
import type { State } from "./state.js";

/** A pane, and what it is doing. */
export interface Agent {
  readonly paneId: string;
  readonly persona: string;
  /** Its own state. `shownStatus` lays over it what its program is doing. */
  readonly state: State;
  readonly note: string;
  readonly stateSinceMs: number;
  readonly lastSeenMs: number;
  readonly readOrdinal: number;
  readonly person: boolean;
  /** The question that it is blocked on, or 0. */
  readonly blockedOn: number;
  /** Its posts of kind "blocked" up to this ordinal are closed, because it went on. */
  readonly blockedAfter: number;
  /** Its questions up to this ordinal are closed, because it left, or they are of an agent that was forgotten. */
  readonly askedAfter: number;
  /** Posts for its persona up to this ordinal are not in its inbox, because an earlier bearer had read them. */
  readonly personaAfter: number;
  /** When the agent that gave way to it at agents_max was last seen, or 0. */
  readonly displacedSeenMs: number;
  /** Undefined unless an agent program has reported for it. */
  readonly run?: Run | undefined;
  /** Set once it has asked for a task. `offeredMs` is when it was told of one, or 0 if it has asked since. */
  readonly worker?: { readonly project: string; readonly offeredMs: number } | undefined;
}

/** What a pane says of itself. An empty persona keeps the one that it has. */
export type Status = Pick<Agent, "paneId" | "persona" | "state" | "note"> & { readonly blockedOn?: number };

export type ShownStatus = Pick<Agent, "state" | "note" | "stateSinceMs">;

export function newAgent(paneId: string, atMs: number, persona = ""): Agent {
  return {
    paneId,
    persona: personaOf(paneId, persona),
    state: "idle",
    note: "",
    stateSinceMs: atMs,
    lastSeenMs: atMs,
    readOrdinal: 0,
    person: false,
    blockedOn: 0,
    blockedAfter: 0,
    askedAfter: 0,
    personaAfter: 0,
    displacedSeenMs: 0,
    run: undefined,
    worker: undefined,
  };
}

/** `head` is the ordinal of the last post before the status. */
export function withStatus(known: Agent | undefined, status: Status, atMs: number, head: number): Agent {
  const { paneId, persona, state, note } = status;
  const agent = known ?? newAgent(paneId, atMs);
  const { run } = agent;
  // A post that gave no persona has the fallback, which must not replace a name given earlier.
  const isNamed = persona !== agent.persona && personaOf(paneId, persona) !== personaOf(paneId, "");
  const isSameBlock = agent.state === "blocked" && note === agent.note;
  return {
    paneId: agent.paneId,
    persona: isNamed ? persona : agent.persona,
    state,
    note,
    stateSinceMs: state === agent.state ? agent.stateSinceMs : atMs,
    lastSeenMs: Math.max(agent.lastSeenMs, atMs),
    readOrdinal: agent.readOrdinal,
    person: agent.person,
    blockedOn: state === "blocked" ? status.blockedOn || (isSameBlock ? agent.blockedOn : 0) : 0,
    blockedAfter: state === "blocked" && agent.state !== "blocked" ? head : agent.blockedAfter,
    askedAfter: !known || (hasLeftForGood(agent) && state !== "left") ? head : agent.askedAfter,
    personaAfter: isNamed ? 0 : agent.personaAfter,
    displacedSeenMs: agent.displacedSeenMs,
    run: run?.lost ? { ...run, lost: undefined, was: undefined } : run,
    worker: hasLeftForGood(agent) ? undefined : agent.worker,
  };
}

/** A subagent's post, or a person's from the pane of an agent program, leaves the agent as it is. */
export function withPost(known: Agent | undefined, post: Post): Agent {
  const isOfAnother = post.subagent || (post.person && known?.run);
  if (known && isOfAnother) return { ...known, lastSeenMs: Math.max(known.lastSeenMs, post.arrivedMs) };
  const { paneId, persona, person, text, ordinal } = post;
  const kind = post.kind.toLowerCase();
  const state = person ? "idle" : kind === "blocked" ? "blocked" : kind === "task-done" ? "done" : "working";
  const note = state === "blocked" || state === "done" ? noteOf(text) : "";
  const status = { paneId, persona, state, note, blockedOn: ordinal } as const;
  const agent = withStatus(known, status, post.arrivedMs, ordinal - 1);
  return agent.person === person ? agent : { ...agent, person };
}

/** It left on purpose. One whose program was lost may come back to its questions and claims. */
export function hasLeftForGood({ state, run }: Agent): boolean {
  return state === "left" && !run?.lost;
}

/** Whether a program that reports to the board is running in the pane. */
export function isRunning(agent: Agent | undefined): boolean {
  return agent?.run !== undefined && agent.state !== "left";
}

/** A prompt in its terminal blocks an agent, and a subagent keeps it working after its own turn is over. */
export function shownStatus(agent: Agent): ShownStatus {
  const { state, run } = agent;
  if (!run || state === "left") return agent;
  const [prompt] = run.prompts;
  if (prompt) return { state: "blocked", note: prompt.note, stateSinceMs: prompt.since };
  return run.subagents.length > 0 && state !== "blocked" ? { ...agent, state: "working" } : agent;
}

export function isSilent(agent: Agent, nowMs: number, silentAfterMs: number): boolean {
  return shownStatus(agent).state === "working" && nowMs - agent.lastSeenMs >= silentAfterMs;
}
