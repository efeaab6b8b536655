import { placeAfter } from "./ordinal-lists.js";
import type { IndexedThread, Outline } from "./outline.js";
import type { PostIndex } from "./post-index.js";
import type { Posts } from "./posts.js";

/** A thread as a list offers it. Posts that can no longer be read are left out. */
export interface ListedThread {
  /** Empty for a standalone post. */
  readonly key: string;
  /** Where a list resumes so as to start with this thread. */
  readonly position: number;
  readonly root: Outline | undefined;
  readonly replyCount: number;
  /** In the order in which a page takes them. */
  replies(): Iterable<Outline>;
}

/** Its root, if it has one, and then its replies. */
export function* outlinesIn(thread: ListedThread): Generator<Outline> {
  if (thread.root) yield thread.root;
  yield* thread.replies();
}

/** The threads in the view, each at the place of its root. They are those of the moment of the call. */
export function threadsInView(
  { view, index }: Posts,
  newestFirst: boolean,
  from?: number,
): Iterable<ListedThread> {
  const threads = [...view.threads(newestFirst, from)];
  const positions = threads.map(({ position }) => position);
  return (function* () {
    for (const [place, thread] of threads.entries()) {
      const replies = thread.replies.filter((reply) => index.isReadable(reply));
      const root = thread.root && index.isReadable(thread.root) ? thread.root : undefined;
      const position = positions[place] as number;
      yield { key: thread.key, position, root, replyCount: replies.length, replies: () => replies };
    }
  })();
}

/**
 * The threads of the `count` posts up to the ordinal `asOf`, latest first, each with its true root and with
 * its newest replies first. Later posts move no thread, so pages with one `asOf` repeat and miss nothing.
 */
export function* threadsByActivity(
  { index }: Posts,
  count: number,
  asOf: number,
  from = asOf,
): Generator<ListedThread> {
  for (let position = from; position > asOf - count && position >= index.firstOrdinal; position--) {
    const outline = index.get(position);
    if (!outline || !index.isReadable(outline)) continue;
    const thread = index.thread(outline.threadKey);
    if (!thread) yield { key: "", position, root: outline, replyCount: 0, replies: () => [] };
    else if (thread.ordinals[placeAfter(thread.ordinals, asOf) - 1] === position)
      yield listed(index, thread, position, ({ length }) => length - 1, -1);
  }
}

/** One whole thread, with its true root and its replies past the ordinal `after`. */
export function wholeThread({ index }: Posts, key: string, after: number): ListedThread | undefined {
  const thread = index.thread(key);
  return thread && listed(index, thread, 0, (ordinals) => placeAfter(ordinals, after), 1);
}

/** `startIn` gives the place of the first reply among the thread's ordinals, and `step` the way to the next. */
function listed(
  index: PostIndex,
  thread: IndexedThread,
  position: number,
  startIn: (ordinals: readonly number[]) => number,
  step: 1 | -1,
): ListedThread {
  function* replies(): Generator<Outline> {
    const { ordinals } = thread;
    for (let at = startIn(ordinals); at >= 0 && at < ordinals.length; at += step) {
      const outline = index.get(ordinals[at] as number);
      if (outline && outline.ordinal !== thread.root) yield outline;
    }
  }
  const root = thread.root === undefined ? undefined : index.get(thread.root);
  return { key: thread.key, position, root, replyCount: thread.replyCount, replies };
}
