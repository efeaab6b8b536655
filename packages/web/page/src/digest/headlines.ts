import type { Digest, News, Part } from "@postroom/web/protocol/digest";
import { projectNamer } from "../tasks/project-names.js";
import { counted, number } from "../text/format.js";

const NAMES_MAX = 3;
const NOTHING: Part = { total: 0, items: [] };

/** One line of the card. */
export interface Headline {
  readonly label: string;
  readonly tone: string;
  readonly words: string;
  /** The first few that it counts. */
  readonly items: readonly (Pick<News, "paneId" | "persona" | "task"> & { project: string })[];
  /** It counts others too. */
  readonly more: boolean;
}

/** Gives the short name of an item's project, or nothing where there is no other to take it for. */
export function projectsIn({ projects }: Digest): (news: News) => string {
  const nameProject = projectNamer(projects);
  return ({ task }) => (task?.project && projects.length > 1 ? nameProject(task.project) : "");
}

export function headlinesOf(digest: Digest): Headline[] {
  const { parts, taskCounts, posts } = digest;
  const { died, stuck, blocked, waiting, forHuman, tasksDone, done } = parts;
  const projectOf = projectsIn(digest);
  const line = (label: string, tone: string, counts: readonly string[], part = NOTHING): Headline => {
    const distinct = new Map(part.items.map((item) => [JSON.stringify(item.task ?? item.paneId), item]));
    const items = [...distinct.values()].slice(0, NAMES_MAX).map((item) => ({
      paneId: item.paneId,
      persona: item.persona,
      task: item.task,
      project: projectOf(item),
    }));
    const more = distinct.size > NAMES_MAX || part.total > part.items.length;
    return { label, tone, words: counts.filter(Boolean).join(", "), items, more };
  };
  const withStuck = stuck.total > 0 ? `with ${counted(stuck.total, "agent")} crashed or stuck` : "";
  const open = taskCounts ? taskCounts.waiting + taskCounts.ready + taskCounts.active + taskCounts.review : 0;
  return [
    line("Needs you", "warm", [some(stuck.total + waiting.total, "thing"), withStuck], stuck),
    line("Done", "good", [some(tasksDone.total, "task")], tasksDone),
    line("Done", "good", [some(done.total, "report")], done),
    line("Meanwhile", "", [some(died.total, "crash", "crashes")], died),
    line("Meanwhile", "", [some(blocked.total, "agent held up", "agents held up")], blocked),
    line("Open", "cool", [some(open, "task to finish", "tasks to finish")]),
    line("Posts", "", [posts > 0 ? `${number(posts)} new` : "", some(forHuman.total, "for you", "for you")]),
  ].filter(({ words }) => words !== "");
}

function some(count: number, one: string, many?: string): string {
  return count > 0 ? counted(count, one, many) : "";
}
