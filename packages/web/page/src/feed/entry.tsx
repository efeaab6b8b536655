import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { type Entry, isByTheBoard } from "../state/posts.js";
import { counted } from "../text/format.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import type { Feed } from "./feed.js";
import { PostView, placeOf } from "./post.js";

/** A thread with more replies than this is folded to its last `FOLDED_REPLIES`. */
const UNFOLDED_MAX = 3;
const FOLDED_REPLIES = 2;
/** More replies than this are read on the thread's own screen. */
const IN_PLACE_MAX = 50;

export function EntryView({ board, feed, entry }: { board: Board; feed: Feed; entry: Entry }): VNode {
  const { root, replies, latest, threadId } = entry;
  const [unfolded, setUnfolded] = useState(false);
  const folds = replies.length > UNFOLDED_MAX;
  const inPlace = replies.length <= IN_PLACE_MAX;
  const shown = folds && !(unfolded && inPlace) ? replies.slice(-FOLDED_REPLIES) : replies;
  const hidden = counted(replies.length - shown.length, "earlier reply", "earlier replies");
  const partial = feed.lacksReplies(entry);
  const place = placeOf(latest);
  return (
    <article class="entry" data-entry tabIndex={-1}>
      {root ? (
        <PostView board={board} post={root}>
          {!feed.threaded && !root.root && (
            <Link to={place} class="to">
              in a thread
            </Link>
          )}
          {!isByTheBoard(root) && (
            <Link to={place} class="reply-link" title="Open the thread and reply">
              <Icon name="reply" />
              <span class="unseen">Open thread</span>
            </Link>
          )}
        </PostView>
      ) : (
        <NoRoot pending={partial && !feed.roots.known.value.has(threadId)} />
      )}
      {replies.length > 0 && (
        <div class="replies">
          {partial || !inPlace ? (
            <Link to={place} class="text-button">
              {partial ? "Open the whole thread" : `Open the thread for ${hidden}`}
            </Link>
          ) : (
            folds && (
              <button
                type="button"
                class="text-button"
                aria-expanded={unfolded}
                onClick={() => setUnfolded(!unfolded)}
              >
                {unfolded ? "Fold earlier replies" : `Show ${hidden}`}
              </button>
            )
          )}
          {shown.map((post) => (
            <PostView key={post.ordinal} board={board} post={post} />
          ))}
        </div>
      )}
    </article>
  );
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
