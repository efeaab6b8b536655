import { isTheBoard } from "@postroom/client/agent/names";
import { count } from "../terminal/format.js";
import type { Past } from "./backlog.js";

/** What became of the threads in a drawing. */
interface Drawn {
  readonly threads: number;
  readonly shown: number;
  readonly provisional: number;
  readonly folded: boolean;
}

/** Says what a drawing shows, and what it does not. */
export function footer(session: string, { posts, hidden, isNarrowed, stats }: Past, drawn: Drawn): string {
  const panes = new Set(posts.filter((post) => !isTheBoard(post)).map((post) => post.paneId)).size;
  const noun = isNarrowed ? "matching post" : "post";
  const facts = [
    `${session}: ${count(posts.length, noun)} from ${count(panes, "pane")} in ${count(drawn.threads, "thread")}`,
    drawn.provisional > 0 && `${drawn.provisional} provisional`,
    drawn.shown < drawn.threads && `${count(drawn.threads - drawn.shown, "older thread")} left out`,
    hidden > 0 && `${count(hidden, `older ${noun}`)} no longer shown`,
    drawn.folded && "--full unfolds",
    stats.undecodable > 0 && `${count(stats.undecodable, "NATS message")} dropped`,
    stats.intakeLost > 0 && `${count(stats.intakeLost, "NATS message")} lost unread, over all sessions`,
    !stats.durable && "live-only: posts are not being stored",
  ];
  return facts.filter(Boolean).join(" · ");
}
