// A call that waits for a pane names its concerns, and is looked at again only after a change to one of them.

import { fold } from "@postroom/shared/fold";
import { personaIn } from "./agents/addressing.js";
import type { Agent } from "./agents/agent.js";
import type { Board, Effect } from "./board.js";

/** Of a call that waits for a task. */
export const WORK = "work";

export function concernsOfAgent({ paneId, persona }: Agent): string[] {
  return [ofPane(paneId), ofPersona(fold(persona))];
}

/** At least those whose inbox, state or choice of tasks the effect has changed. The board must have applied it. */
export function concernsOfEffect({ posts }: Board, effect: Effect): string[] {
  if (effect.type === "agent") return [ofPane(effect.agent.paneId)];
  if (effect.type === "pane") return [ofPane(effect.pane.paneId)];
  if (effect.type === "task" || effect.type === "task-set" || effect.type === "release") return [WORK];
  if (effect.type !== "post") return [];
  const { paneId, toPaneId, toPaneIds, reached, threadId } = effect.post;
  const thread = posts.index.thread(threadId);
  const paneIds = [
    paneId,
    toPaneId,
    ...toPaneIds,
    ...reached,
    thread?.starter ?? "",
    ...(thread?.followers ?? []),
  ];
  return [...paneIds.map(ofPane), ofPersona(personaIn(effect.post))];
}

const ofPane = (paneId: string): string => `pane ${paneId}`;
const ofPersona = (folded: string): string => `persona ${folded}`;
