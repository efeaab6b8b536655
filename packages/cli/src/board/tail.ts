import type { BoardClient, BoardEvent, BoardPost, CallOptions, Stats } from "@postroom/client";
import { count } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { paint } from "../terminal/style.js";
import { withNewestThreads } from "./newest-posts.js";
import { byActivity, threadsOf, type WholeThread } from "./threads.js";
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
  const inView: BoardPost[] = [];
  /** Ordinals that have been shown, and that the watch may still bring. */
  let shownEarly: Set<number> | undefined;
  let tree: Tree | undefined;

  const show = async (event: BoardEvent): Promise<void> => {
    if (json && follow) await printJson(event);
    if (json) return;
    if (event.type === "gap") {
      await print(paint("yellow", `posts #${event.fromOrdinal} to #${event.toOrdinal} are no longer there`));
    } else if (event.type === "post" && tree) {
      const root = tree.knowsRootOf(event.post) ? undefined : await rootOf(board, session, event.post, call);
      if (root) tree.remember(root);
      await print(...tree.live(event.post));
    }
  };

  for await (const event of board.watch({ session }, call)) {
    if (event.type === "caught_up") {
      const stats = await board.getStats({ session }, call);
      const posts = await withNewestThreads(board, session, inView.splice(0), stats, call);
      shownEarly = new Set(posts.map(({ ordinal }) => ordinal));
      if (json && follow) for (const post of posts) await show({ type: "post", post });
      else if (json)
        for (const thread of threadsOf(posts).slice(-(flags.last ?? Infinity))) await printJson(thread);
      else tree = await draw(posts, stats, flags);
      if (!follow) return;
    }
    if (event.type === "gap") shownEarly?.clear();
    if (event.type !== "post") await show(event);
    else if (!shownEarly) inView.push(event.post);
    else if (!shownEarly.delete(event.post.ordinal)) await show(event);
  }
}

/** The true root of a post's thread, if the board can give it. */
async function rootOf(
  board: BoardClient,
  session: string,
  { threadKey: key }: BoardPost,
  call: CallOptions,
): Promise<BoardPost | undefined> {
  // The post is still worth showing if its thread has expired meanwhile, or the record cannot be read.
  return board.getThreadRoot({ session, key }, call).catch(() => undefined);
}

async function draw(posts: readonly BoardPost[], stats: Stats, flags: TailFlags): Promise<Tree> {
  const threads = byActivity(threadsOf(posts));
  const shown = threads.slice(-(flags.last ?? Infinity));
  const tree = new Tree(posts, process.stdout.columns || Infinity);
  for (const thread of shown) await print(tree.thread(thread).join("\n"));
  await print("", paint("dim", footer(flags.session, posts, threads, shown.length, stats)));
  return tree;
}

function footer(
  session: string,
  posts: readonly BoardPost[],
  threads: readonly WholeThread[],
  shownThreads: number,
  stats: Stats,
): string {
  const provisional = threads.filter((thread) => thread.provisional).length;
  const panes = new Set(posts.map((post) => post.paneId)).size;
  const hidden = Math.max(stats.storedPosts, stats.posts + stats.evicted) - posts.length;
  const facts = [
    `${session}: ${count(posts.length, "post")} from ${count(panes, "pane")} in ${count(threads.length, "thread")}`,
    provisional > 0 && `${provisional} provisional`,
    shownThreads < threads.length && `${count(threads.length - shownThreads, "older thread")} left out`,
    hidden > 0 && `${count(hidden, "older post")} no longer shown`,
    stats.undecodable > 0 && `${count(stats.undecodable, "NATS message")} dropped`,
    !stats.durable && "live-only: posts are not being stored",
  ];
  return facts.filter(Boolean).join(" · ");
}
