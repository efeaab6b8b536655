// Counts, searches and ranks all of a session's tasks, and picks the few that a screen shows.

import type { Agent, Task } from "@postroom/client";
import { fold } from "@postroom/shared/fold";
import { wordsOf } from "@postroom/shared/search";
import type { GroupCounts, GroupRows, Plan, TaskCalls, TaskGroup } from "../protocol/tasks.js";
import { TaskGraph } from "./task-graph.js";

/** In the order in which they call for a look. */
const GROUPS = ["failed", "needed", "review", "active", "ready", "waiting", "done", "cancelled"] as const;
const PROJECTS_MAX = 12;
/** The rows of a group before a person asks for more: in a lone project, and in one of several. */
const [ROWS_ALONE, ROWS_AMONG] = [20, 6];
/** Further into a group, its first rows make way. */
const ROWS_MAX = 300;
const byName = new Intl.Collator("en", { numeric: true }).compare;

export function planOf(
  tasks: readonly Task[],
  agents: ReadonlyMap<string, Agent>,
  { search, skip, reaches }: Parameters<TaskCalls["plan"]>[0],
  namesMax: number,
): Plan {
  const words = [...new Set(wordsOf(search).map(fold))];
  const all = Array.from(
    grouped(tasks, ({ project }) => project),
    ([project, own]) => {
      const graph = new TaskGraph(own, agents);
      const isOver = own.every((task) => isEnded(graph.groupOf(task)));
      const rank = own.some((task) => graph.callsForLook(task)) ? 0 : isOver ? 2 : 1;
      return { project, own, graph, rank, found: words.length > 0 ? matching(own, words) : own };
    },
  ).sort((a, b) => a.rank - b.rank || byName(a.project, b.project));
  const listed = all.filter(({ found }) => found.length > 0);
  const lastPage = Math.max(0, Math.ceil(listed.length / PROJECTS_MAX) - 1);
  const skipped = Math.min(skip, lastPage * PROJECTS_MAX);
  const rows = listed.length === 1 ? ROWS_ALONE : ROWS_AMONG;

  const items = listed.slice(skipped, skipped + PROJECTS_MAX).map(({ project, own, graph, found }) => {
    const byGroup = grouped(found, (task) => graph.groupOf(task));
    const groups = GROUPS.flatMap((group): GroupRows[] => {
      const members = byGroup.get(group);
      if (!members) return [];
      const asked = reaches.find((reach) => reach.project === project && reach.group === group)?.end;
      const end = Math.min(asked ?? (isEnded(group) && words.length === 0 ? 0 : rows), members.length);
      const start = Math.max(0, end - ROWS_MAX);
      const shown = end === 0 ? [] : ranked(members, graph, words).slice(start, end);
      return [
        { group, total: members.length, skipped: start, items: shown.map((task) => graph.rowOf(task)) },
      ];
    });
    return { project, counts: countsOf(own, graph), groups };
  });
  return {
    total: tasks.length,
    matches: listed.reduce((sum, { found }) => sum + found.length, 0),
    names: all.slice(0, namesMax).map(({ project }) => project),
    projects: { items, total: listed.length, skipped, pageSize: PROJECTS_MAX },
  };
}

function isEnded(group: TaskGroup): boolean {
  return group === "done" || group === "cancelled";
}

function countsOf(tasks: readonly Task[], graph: TaskGraph): GroupCounts {
  const counts = Object.fromEntries(GROUPS.map((group) => [group, 0])) as Record<TaskGroup, number>;
  for (const task of tasks) counts[graph.groupOf(task)]++;
  return counts;
}

function matching(tasks: readonly Task[], words: readonly string[]): Task[] {
  return tasks.filter(({ id, title, project, paneId, persona }) => {
    const text = fold(`${id} ${title} ${project} ${paneId} ${persona}`);
    return words.every((word) => text.includes(word));
  });
}

/** First the task whose id was searched for, then those that call for a look, and then by time in their state. */
function ranked(tasks: readonly Task[], graph: TaskGraph, words: readonly string[]): Task[] {
  const wanted = words.join(" ");
  return tasks
    .map((task) => ({
      task,
      rank: wanted && fold(task.id) === wanted ? 0 : graph.callsForLook(task) ? 1 : 2,
      time: isEnded(graph.groupOf(task)) ? -task.stateSinceMs : task.stateSinceMs,
    }))
    .sort((a, b) => a.rank - b.rank || a.time - b.time)
    .map(({ task }) => task);
}

function grouped<Key>(tasks: readonly Task[], keyOf: (task: Task) => Key): Map<Key, Task[]> {
  const groups = new Map<Key, Task[]>(tasks.map((task) => [keyOf(task), []]));
  for (const task of tasks) groups.get(keyOf(task))?.push(task);
  return groups;
}
