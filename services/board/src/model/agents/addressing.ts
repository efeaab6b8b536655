// Whom a post is for.

import { fold } from "@postroom/shared/fold";
import { isPersonId, type PostFields } from "../post.js";
import { type Agent, isRunning } from "./agent.js";

export type Address = Pick<PostFields, "toPaneId" | "toPersona" | "toPaneIds">;

/** The pane whose inbox has every post for whoever supervises. */
export const HUMAN = "human";
const ALL = "all";

/** `known` is the pane's agent, if it has one. */
export function isPerson(paneId: string, known?: Agent): boolean {
  return paneId === HUMAN || isPersonId(paneId) || known?.person === true;
}

/** The persona that it names, folded, or "" if it names none, or names a pane by another name. */
export function personaIn({ toPaneId, toPersona }: Address): string {
  // A sender who cannot tell an id from a persona gives the one name as both.
  return toPaneId === "" || toPaneId === toPersona ? fold(toPersona) : "";
}

export function isAddressee(
  address: Address,
  { paneId, persona }: Pick<Agent, "paneId" | "persona">,
): boolean {
  if (paneId !== "" && (paneId === address.toPaneId || address.toPaneIds.includes(paneId))) return true;
  return address.toPersona !== "" && personaIn(address) === fold(persona);
}

/** The panes that "human" and "all" stand for at this moment. */
export function reachedBy(post: PostFields, everyone: () => readonly Agent[]): string[] {
  const [isForHuman, isForAll] = [names(post, HUMAN), names(post, ALL)];
  if (!isForHuman && !isForAll) return [];
  const agents = everyone();
  const project = agents.find(({ paneId }) => paneId === post.paneId)?.run?.project;
  const isInProject = ({ run }: Agent): boolean => project === undefined || run?.project === project || !run;
  const reached = agents.filter(
    (agent) => agent.state !== "left" && (agent.person ? isForHuman : isForAll && isInProject(agent)),
  );
  return [...(isForHuman ? [HUMAN] : []), ...reached.map(({ paneId }) => paneId)];
}

/** Whether every name in it is that of an agent whose program is running, so that no person is being asked. */
export function isForAgents(address: Address, running: RunningAgents): boolean {
  const persona = personaIn(address);
  const ids = [address.toPaneId, ...address.toPaneIds].filter((id) => id !== "");
  const isThere = (id: string): boolean =>
    running.paneIds.has(id) ||
    running.personas.has(fold(id)) ||
    (fold(id) === fold(ALL) && running.paneIds.size > 1);
  const named = persona === "" ? ids : [...ids, address.toPersona];
  return named.length > 0 && named.every(isThere);
}

export interface RunningAgents {
  readonly paneIds: ReadonlySet<string>;
  readonly personas: ReadonlySet<string>;
}

export function runningAmong(agents: readonly Agent[]): RunningAgents {
  const running = agents.filter(isRunning);
  return {
    paneIds: new Set(running.map(({ paneId }) => paneId)),
    personas: new Set(running.map(({ persona }) => fold(persona))),
  };
}

function names({ toPaneId, toPersona, toPaneIds }: Address, group: string): boolean {
  const isGroup = (name: string): boolean => name.length === group.length && name.toLowerCase() === group;
  return isGroup(toPaneId || toPersona) || toPaneIds.some(isGroup);
}
