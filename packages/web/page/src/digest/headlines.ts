import type { Digest, News, Part } from "@postroom/web/protocol/digest";
import { counted, number } from "../text/format.js";

const NAMES_MAX = 3;
const NOTHING: Part = { total: 0, items: [] };

/** One line of the card. */
export interface Headline {
  readonly label: string;
  readonly tone: string;
  readonly words: string;
  /** The first few that it counts. */
  readonly items: readonly Pick<News, "paneId" | "persona" | "task">[];
  /** It counts others too. */
  readonly more: boolean;
}

export function headlinesOf({ parts, taskCounts, posts }: Digest): Headline[] {
  const { died, stuck, blocked, waiting, forHuman, tasksDone, done } = parts;
  const wereBlocked = stuck.total === 0 ? blocked : NOTHING;
  const open = taskCounts ? taskCounts.waiting + taskCounts.ready + taskCounts.active + taskCounts.review : 0;
  return [
    line("Done", "good", [some(tasksDone.total, "task")], tasksDone),
    line("Done", "good", [some(done.total, "report")], done),
    line("Crashed", "bad", [some(died.total, "time")], died),
    line("Stuck", "warm", [some(stuck.total, "agent")], stuck),
    line("Held up", "", [some(wereBlocked.total, "agent")], wereBlocked),
    line("Open", "cool", [
      some(stuck.total + waiting.total, "thing needs you", "things need you"),
      some(open, "task to finish", "tasks to finish"),
      some(taskCounts?.failed ?? 0, "failed task"),
    ]),
    line("Posts", "", [posts > 0 ? `${number(posts)} new` : "", some(forHuman.total, "for you", "for you")]),
  ].filter(({ words }) => words !== "");
}

function some(count: number, one: string, many?: string): string {
  return count > 0 ? counted(count, one, many) : "";
}

function line(label: string, tone: string, counts: readonly string[], part = NOTHING): Headline {
  const all = part.items.map(({ paneId, persona, task }) => ({ paneId, persona, task }));
  const distinct = new Map(all.map((item) => [JSON.stringify(item.task ?? item.paneId), item]));
  return {
    label,
    tone,
    words: counts.filter(Boolean).join(", "),
    items: [...distinct.values()].slice(0, NAMES_MAX),
    more: distinct.size > NAMES_MAX || part.total > part.items.length,
  };
}
