// What the panes of a board hold, in every project.

import type { Claim, Task } from "@postroom/client";
import { taskNames } from "@postroom/client/agent/briefing";
import { givenName } from "@postroom/client/agent/claims";
import { allClaims } from "@postroom/client/agent/lists";
import type { Named } from "@postroom/client/agent/names";
import { HELD_STATES } from "@postroom/client/agent/task-states";
import { quotePath, quotePaths } from "./files.js";
import type { Pane } from "./pane.js";
import type { ToolCall } from "./time-limits.js";

export interface Holding extends Named {
  readonly tasks: Task[];
  /** Those on the files of its tasks too. */
  readonly claims: Claim[];
}

const PROJECTS_SHOWN_MAX = 2;

/** By pane id. */
export async function holdingsOn(pane: Pane, call: ToolCall): Promise<Map<string, Holding>> {
  const [tasks, claims] = await Promise.all([
    pane.tasks({ allProjects: true, states: HELD_STATES }, call),
    allClaims({ board: pane.board, session: pane.session, call }),
  ]);
  const holdings = new Map<string, Holding>();
  const of = ({ paneId, persona }: Named): Holding => {
    const holding = holdings.get(paneId) ?? { paneId, persona, tasks: [], claims: [] };
    holdings.set(paneId, holding);
    return holding;
  };
  for (const task of tasks) of(task).tasks.push(task);
  for (const claim of claims) of(claim).claims.push(claim);
  return holdings;
}

/** The ids, titles, names and files by which a holding can be found. */
export function wordsIn({ tasks, claims }: Holding): string[] {
  return [...tasks.flatMap(({ id, title }) => [id, title]), ...claims.flatMap(subjectsOf)];
}

/** What is held outside the reader's `home` project says where. What `isSought` comes first. */
export function factsOf(
  { tasks, claims }: Holding,
  home: string,
  isSought: (text: string) => boolean,
): string[] {
  const projects = [...new Set([...tasks, ...claims].map(({ project }) => project))].sort(
    (a, b) => Number(b === home) - Number(a === home),
  );
  const facts = projects.slice(0, PROJECTS_SHOWN_MAX).flatMap((project) => {
    const isHere = (held: Task | Claim): boolean => held.project === project;
    const subjects = [...new Set(claims.filter(isHere).flatMap(subjectsOf))];
    subjects.sort((a, b) => Number(isSought(b)) - Number(isSought(a)));
    const parts = [
      tasks.some(isHere) && `has task ${taskNames(tasks.filter(isHere))}`,
      subjects.length > 0 && `holds ${quotePaths(subjects)}`,
    ];
    return parts.flatMap((part) => (part ? part + (project === home ? "" : ` ${whereIs(project)}`) : []));
  });
  const leftOut = projects.length - PROJECTS_SHOWN_MAX;
  return leftOut > 0 ? [...facts, `more in ${leftOut} other projects`] : facts;
}

export function whereIs(project: string): string {
  return project === "" ? "in no project" : `in project ${quotePath(project)}`;
}

function subjectsOf(claim: Claim): string[] {
  return claim.taskId === "" && givenName(claim) ? [claim.name, ...claim.files] : claim.files;
}
