import type { Agent, Post } from "@postroom/web/protocol";
import { computed } from "@preact/signals";
import { nowMs } from "./clock.js";
import type { Exchange } from "./exchanges.js";
import { isPerson } from "./person.js";
import { storedSignal } from "./stored.js";

/** How long an answer stays on show after it was given: if it has been read, and if not. */
const [READ_SHOWN_MS, UNREAD_SHOWN_MS] = [10 * 60_000, 24 * 3_600_000];
const DISMISSED_MAX = 2000;

/** Something that waits for a person, or a person's answer to it. */
export interface Need extends Exchange {
  /** The same before and after the answer. */
  readonly key: string;
  readonly persona: string;
  readonly agent: Agent | undefined;
  /** The agent is blocked, and this is what it waits on. */
  readonly blocking: boolean;
  readonly sinceMs: number;
}

const dismissed = storedSignal<readonly string[]>("localStorage", "dismissed", []);
const dismissedMarks = computed(() => new Set(dismissed.value));

/** Hides a need in this browser. */
export function dismiss(need: Need): void {
  dismissed.value = [...dismissed.value, markOf(need)].slice(-DISMISSED_MAX);
}

export function restore(needs: readonly Need[]): void {
  const marks = new Set(needs.map(markOf));
  dismissed.value = dismissed.value.filter((mark) => !marks.has(mark));
}

export function isDismissed(need: Need): boolean {
  return dismissedMarks.value.has(markOf(need));
}

/** Longest waiting first, so that a new one moves none of the others. */
export function needsOf(exchanges: readonly Exchange[], agents: ReadonlyMap<string, Agent>): Need[] {
  const needs = new Map<string, Need>();
  const latest = new Map(exchanges.map((exchange) => [exchange.paneId, exchange]));
  const explained = new Set<string>();
  for (const exchange of exchanges) {
    const { paneId, question, answer } = exchange;
    const agent = agents.get(paneId);
    const blocking =
      agent?.state === "blocked" && latest.get(paneId) === exchange && explains(exchange, agent);
    if (!blocking && !stillMatters(exchange, agent, latest.get(paneId) === exchange)) continue;
    if (blocking) explained.add(paneId);
    const key = question ? `question ${question.ordinal}` : `agent ${paneId}`;
    const persona = question?.persona ?? agent?.persona ?? answer?.toPersona ?? "";
    const sinceMs = question?.arrivedMs ?? (blocking ? agent.stateSinceMs : (answer?.arrivedMs ?? 0));
    needs.set(key, { ...exchange, key, persona, agent, blocking, sinceMs });
  }
  for (const agent of agents.values()) {
    const { paneId, persona, state, stateSinceMs: sinceMs } = agent;
    if (state !== "blocked" || explained.has(paneId)) continue;
    needs.set(`agent ${paneId}`, { key: `agent ${paneId}`, paneId, persona, agent, blocking: true, sinceMs });
  }
  return [...needs.values()].sort((a, b) => a.sinceMs - b.sinceMs);
}

export function hasRead(agent: Agent | undefined, post: Post): boolean {
  return (agent?.readOrdinal ?? 0) >= post.ordinal;
}

/** Whether an exchange is about what a blocked agent now waits for. */
function explains({ question, answer }: Exchange, { stateSinceMs, note }: Agent): boolean {
  if (answer) return isPerson(answer.paneId) && answer.arrivedMs >= stateSinceMs;
  if (!question) return false;
  // An agent that asks is blocked with the question's start as its note. With another note, it waits for something else.
  const squeezed = (text: string): string => text.replace(/[\s…]+/g, "");
  return (
    question.arrivedMs >= stateSinceMs || squeezed(question.text).startsWith(squeezed(note).slice(0, 40))
  );
}

function stillMatters({ question, answer }: Exchange, agent: Agent | undefined, isLatest: boolean): boolean {
  if (answer) {
    const shownMs = hasRead(agent, answer) ? READ_SHOWN_MS : UNREAD_SHOWN_MS;
    return isPerson(answer.paneId) && nowMs.value - answer.arrivedMs < shownMs;
  }
  // An agent that said it was blocked and has since gone on needs nobody.
  return (
    question?.kind.toLowerCase() === "question" || (isLatest && (agent?.state ?? "blocked") === "blocked")
  );
}

function markOf({ key, sinceMs, answer }: Need): string {
  return `${key} ${answer?.arrivedMs ?? sinceMs}`;
}
