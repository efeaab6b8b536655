import type { BoardEvent, BoardPost } from "@postroom/client";
import { Directory } from "@postroom/client/agent/directory";
import { print, printJson } from "../terminal/output.js";
import { paint } from "../terminal/style.js";
import { Backlog, type Past, rootOf, withRoots } from "./backlog.js";
import { choiceOf, type FilterFlags } from "./filters.js";
import { footer } from "./footer.js";
import { Receipts } from "./receipts.js";
import type { Place } from "./session.js";
import { byActivity, threadsOf } from "./threads.js";
import { Tree } from "./tree.js";

export interface TailFlags extends FilterFlags {
  readonly follow?: boolean;
  readonly last?: number;
  readonly full?: boolean;
  readonly json?: boolean;
}

/** A followed tail also prints read receipts for this many of the posts made before it began. */
const RECENT_POSTS = 200;

/** One way to show a tail. */
interface View {
  past(past: Past): Promise<void>;
  event(event: BoardEvent): Promise<void>;
  agentsChanged?(): void;
}

/** The past and the live posts come from one watch, so that none falls between them. */
export async function tail(place: Place, flags: TailFlags): Promise<void> {
  const { board, session, call } = place;
  const directory = await Directory.load(place);
  const { filter, afterOrdinal = 0, isNarrowed } = await choiceOf(place, directory, flags);
  const view = flags.json ? jsonView(place, flags) : treeView(place, directory, flags);
  const backlog = new Backlog(place, isNarrowed);
  /** Ordinals that have been shown, and that the watch may still bring. Undefined until it has caught up. */
  let shownEarly: Set<number> | undefined;

  // A narrowed tail searches the record, which reaches further back than the view.
  const request = { session, withAgents: Boolean(flags.follow && !flags.json) };
  for await (const event of board.watch(isNarrowed ? { ...request, filter, afterOrdinal } : request, call)) {
    if (event.type === "caught_up") {
      const past = await backlog.finish();
      shownEarly = new Set(past.posts.map(({ ordinal }) => ordinal));
      await view.past(past);
      if (!flags.follow) return;
    }
    if (event.type === "gap") shownEarly?.clear();
    if (event.type === "agents") view.agentsChanged?.();
    else if (event.type === "post" && !shownEarly) backlog.add(event.post);
    else if (event.type !== "post" || !shownEarly?.delete(event.post.ordinal)) await view.event(event);
  }
}

function jsonView(place: Place, { follow, last = Infinity }: TailFlags): View {
  return {
    async past({ posts, isNarrowed }) {
      const threads = threadsOf(posts).slice(-last);
      if (!follow) {
        for (const thread of isNarrowed ? await withRoots(place, threads) : threads) await printJson(thread);
        return;
      }
      const ordinals = new Set(
        threads.flatMap(({ root, replies }) => [root, ...replies]).map((post) => post?.ordinal),
      );
      for (const post of posts) if (ordinals.has(post.ordinal)) await printJson({ type: "post", post });
    },
    event: async (event) => (follow ? printJson(event) : undefined),
  };
}

function treeView(place: Place, directory: Directory, flags: TailFlags): View {
  let tree: Tree | undefined;
  const receipts = new Receipts(place, directory, async (post) => tree && print(tree.receipt(post)));
  // Whoever names a thread or a text has come to read it.
  const folds = !flags.full && !flags.thread && !flags.text && !flags.search;

  async function live(post: BoardPost, onto: Tree): Promise<void> {
    const root = onto.knowsRootOf(post) ? undefined : await rootOf(place, post.threadKey);
    if (root) onto.remember(root);
    receipts.drawn(post);
    await print(onto.live(post).join("\n"));
  }

  return {
    async past(past) {
      const threads = byActivity(threadsOf(past.posts));
      const newest = threads.slice(-(flags.last ?? Infinity));
      const shown = past.isNarrowed ? await withRoots(place, newest) : newest;
      const roots = shown.flatMap(({ root }) => root ?? []);
      const columns = process.stdout.columns || Infinity;
      tree = new Tree([...roots, ...past.posts], { directory, columns, folds });
      for (const thread of shown) await print(tree.thread(thread).join("\n"));
      if (flags.follow) for (const post of past.posts.slice(-RECENT_POSTS)) receipts.drawn(post);
      const provisional = (past.isNarrowed ? shown : threads).filter((thread) => thread.provisional).length;
      const counts = { threads: threads.length, shown: shown.length, provisional, folded: tree.hasFolded };
      await print("", paint("dim", footer(place.session, past, counts)));
    },
    async event(event) {
      if (event.type === "roster") for (const entry of event.roster) directory.add(entry);
      if (event.type === "post" && tree) await live(event.post, tree);
      // A search starts at the first post ever made, so a gap before the drawing is only what has expired.
      if (event.type === "gap" && tree) {
        await print(
          paint("yellow", `posts #${event.fromOrdinal} to #${event.toOrdinal} are no longer there`),
        );
      }
    },
    agentsChanged: () => receipts.agentsChanged(),
  };
}
