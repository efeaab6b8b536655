import type { BoardClient, BoardPost, CallOptions, Stats } from "@postroom/client";
import { count } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { paint } from "../terminal/style.js";
import { threadsOf } from "./threads.js";
import { Tree } from "./tree.js";

export interface TailFlags {
  readonly session: string;
  readonly follow?: boolean;
  readonly last?: number;
  readonly json?: boolean;
}

/** The past and the live posts come from one watch, so that none falls between them. */
export async function tail(board: BoardClient, flags: TailFlags, call: CallOptions): Promise<void> {
  const { session, follow, json } = flags;
  const events = board.watch({ session }, call);
  if (json && follow) {
    for await (const event of events) await printJson(event);
    return;
  }
  const held: BoardPost[] = [];
  let tree: Tree | undefined;
  for await (const event of events) {
    if (event.type === "post") {
      if (tree) await print(...tree.live(event.post));
      else held.push(event.post);
    } else if (event.type === "gap" && !json) {
      await print(paint("yellow", `posts #${event.fromOrdinal} to #${event.toOrdinal} are no longer there`));
    } else if (event.type === "caught_up") {
      tree = await showHeld(held.splice(0), await board.getStats({ session }, call), flags);
      if (!follow) return;
    }
  }
}

async function showHeld(
  posts: BoardPost[],
  stats: Stats,
  { session, last = Infinity, json }: TailFlags,
): Promise<Tree> {
  const threads = threadsOf(posts);
  const shown = threads.slice(-last);
  const tree = new Tree(posts, process.stdout.columns || Infinity);
  for (const thread of shown) await (json ? printJson(thread) : print(...tree.thread(thread)));
  if (json) return tree;

  const provisional = threads.filter((thread) => thread.provisional).length;
  const panes = new Set(posts.map((post) => post.paneId)).size;
  const facts = [
    `${session}: ${count(posts.length, "post")} from ${count(panes, "pane")} in ${count(threads.length, "thread")}`,
    provisional > 0 && `${provisional} provisional`,
    shown.length < threads.length && `${count(threads.length - shown.length, "older thread")} left out`,
    stats.evicted > 0 && `${count(stats.evicted, "older post")} no longer shown`,
    !stats.durable && "live-only: posts are not being stored",
  ];
  await print("", paint("dim", facts.filter(Boolean).join(" · ")));
  return tree;
}
