import type { Post } from "@postroom/web/protocol/posts";
import type { VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import type { Entry } from "../state/posts.js";
import { counted, number } from "../text/format.js";
import { Link } from "../ui/link.js";
import type { Feed } from "./feed.js";
import { InListing } from "./listing.js";
import { PostView } from "./post.js";

/** A thread with more replies than this is folded to its last `FOLDED_REPLIES`. */
const UNFOLDED_MAX = 3;
const FOLDED_REPLIES = 2;
/** More replies than this are read on the thread's own screen. */
const IN_PLACE_MAX = 50;

export function EntryView({ board, feed, entry }: { board: Board; feed: Feed; entry: Entry }): VNode {
  const { key, root, replies, threadId } = entry;
  const { bookmark } = useContext(InListing);
  const [unfolded, setUnfolded] = useState(() => bookmark?.isUnfolded(key) ?? false);
  const folds = replies.length > UNFOLDED_MAX;
  const inPlace = replies.length <= IN_PLACE_MAX;
  const folded = folds && !(unfolded && inPlace) ? replies.slice(0, -FOLDED_REPLIES) : [];
  const hidden = counted(folded.length, "earlier reply", "earlier replies");
  const partial = feed.lacksReplies(entry);
  const toggle = (): void => {
    bookmark?.unfold(key, !unfolded);
    setUnfolded(!unfolded);
  };
  return (
    <article class="entry" data-entry={key} tabIndex={-1}>
      {root ? (
        <PostView key={root.ordinal} board={board} post={root} linked />
      ) : (
        <NoRoot pending={partial && !feed.roots.known.value.has(threadId)} />
      )}
      {replies.length > 0 && (
        <div class="replies">
          {(partial || folds) && (
            <p class="fold">
              {partial || !inPlace ? (
                <Link to={{ thread: threadId }} class="text-button">
                  {partial ? "Open the whole thread" : `Open the thread for ${hidden}`}
                </Link>
              ) : (
                <button type="button" class="text-button" aria-expanded={unfolded} onClick={toggle}>
                  {unfolded ? "Fold earlier replies" : `Show ${hidden}`}
                </button>
              )}
              <NewAmong board={board} posts={folded} />
            </p>
          )}
          {replies.slice(folded.length).map((post) => (
            <PostView key={post.ordinal} board={board} post={post} />
          ))}
        </div>
      )}
    </article>
  );
}

/** Counts the new ones among replies that are folded away, and leads to the first. */
function NewAmong({ board, posts }: { board: Board; posts: readonly Post[] }): VNode | null {
  const unread = posts.filter(({ ordinal }) => board.seen.isNew(ordinal));
  const [first] = unread;
  return first ? (
    <Link to={{ thread: first.threadId, post: String(first.ordinal) }} class="new">
      {number(unread.length)} new
    </Link>
  ) : null;
}

export function NoRoot({ pending }: { pending: boolean }): VNode {
  return (
    <p class="no-root">
      {pending
        ? "Looking for this thread's first post…"
        : "This thread's first post has not arrived, or has expired."}
    </p>
  );
}
