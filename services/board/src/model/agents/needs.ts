// The one rule for who needs a person.

import { hash } from "node:crypto";
import { compareText } from "@postroom/shared/text";
import { isForAgents, runningAmong } from "./addressing.js";
import { type Agent, isSilent, shownStatus } from "./agent.js";
import type { Questions } from "./questions.js";

export interface Need {
  readonly key: string;
  readonly kind: "question" | "blocked" | "silent" | "died" | "unread" | "failed" | "cancelled" | "review";
  readonly paneId: string;
  readonly sinceMs: number;
  /** The note of the agent or the task. It is empty for a question, whose post has the text. */
  readonly note: string;
  /** The question's, or 0. */
  readonly ordinal: number;
  readonly atPrompt?: boolean;
  readonly taskKey?: string;
}

/** An agent with its latest sighting. If it `isAtRest`, also with the time of its oldest unread post, if any. */
export type Observed = Agent & { readonly unreadSinceMs?: number | undefined };

/** So that the questions of one millisecond sort in their order. */
const ORDINAL_DIGITS = 16;

/** The longest waiting first. */
export function needsAmong(
  agents: readonly Observed[],
  questions: Questions,
  ofTasks: readonly Need[],
  nowMs: number,
  silentAfterMs: number,
): Need[] {
  const running = runningAmong(agents);
  const asked = questions
    .open()
    .filter(({ person }) => !person)
    .filter((question) => nowMs - question.arrivedMs >= silentAfterMs || !isForAgents(question, running))
    .map(({ ordinal, paneId, arrivedMs: sinceMs }): Need => {
      return {
        key: `question ${String(ordinal).padStart(ORDINAL_DIGITS, "0")} ${sinceMs}`,
        kind: "question",
        paneId,
        sinceMs,
        note: "",
        ordinal,
      };
    });
  const stuck = agents.flatMap((agent) => needOf(agent, questions, nowMs, silentAfterMs) ?? []);
  return [...asked, ...stuck, ...ofTasks].sort((a, b) => a.sinceMs - b.sinceMs || compareText(a.key, b.key));
}

function needOf(
  agent: Observed,
  questions: Questions,
  nowMs: number,
  silentAfterMs: number,
): Need | undefined {
  const { paneId, run } = agent;
  const { state, note, stateSinceMs } = shownStatus(agent);
  const need = (kind: Need["kind"], sinceMs: number): Need => {
    const digest = hash("sha256", JSON.stringify([paneId, note]), "base64url").slice(0, 12);
    return { key: `${kind} ${digest} ${sinceMs}`, kind, paneId, sinceMs, note, ordinal: 0 };
  };
  if (state === "left") return run?.lost === "crashed" ? need("died", stateSinceMs) : undefined;
  if (run?.prompts[0]) return { ...need("blocked", stateSinceMs), atPrompt: true };
  if (state === "blocked") {
    const isAsking = questions.isOpen(agent.blockedOn);
    const answeredMs = questions.answeredMs(agent.blockedOn);
    if (!isAsking && answeredMs === undefined) return need("blocked", stateSinceMs);
    if (answeredMs !== undefined && nowMs - answeredMs >= silentAfterMs) return need("silent", answeredMs);
  }
  if (isSilent(agent, nowMs, silentAfterMs)) return need("silent", agent.lastSeenMs);
  const { unreadSinceMs, lastSeenMs } = agent;
  if (unreadSinceMs === undefined) return undefined;
  const isOverdue = nowMs - Math.max(unreadSinceMs, lastSeenMs) >= silentAfterMs;
  return run?.wakeRefused || isOverdue ? need("unread", unreadSinceMs) : undefined;
}

/** Its hook has reported the end of its turn, so it reads nothing until it is woken. */
export function isAtRest({ state, run }: Agent): boolean {
  return state !== "left" && run?.hooked === true && run.resting;
}
