import type { Post } from "@postroom/web/protocol/posts";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Board } from "../state/board.js";
import { route, visit } from "../state/route.js";
import { counted } from "../text/format.js";
import { Bookmark } from "./bookmark.js";
import { Absent, DetailPane, ReplyDock, Row } from "./detail-pane.js";
import { NoRoot } from "./entry.js";
import { More, Newest } from "./list-ends.js";
import { InListing } from "./listing.js";
import { Passage } from "./passage.js";
import { Roots } from "./roots.js";
import { Unread } from "./unread.js";
import { usePassage } from "./use-passage.js";
import { useRepliedTo } from "./use-replied-to.js";

/** How many replies stand above the one that a link leads to. */
const LEAD = 50;

interface Props {
  board: Board;
  threadId: string;
  /** The post to open at. Without one, the thread opens at its start. */
  landed?: number;
  embedded?: boolean;
  /** The pane that holds the thread's task. A reply is for it, unless a question is open. */
  holder?: string;
}

/** One thread, oldest post first. */
export function ThreadPane({ board, threadId, landed, embedded, holder }: Props): VNode {
  const { passage, roots, listing } = useMemo(
    () => ({
      passage: new Passage(board, { threadId }),
      roots: new Roots(board.session),
      listing: {
        bookmark: new Bookmark(`${visit.peek()} ${threadId}`),
        search: embedded ? "" : route.peek().q,
        landed,
      },
    }),
    [],
  );
  const open = async (): Promise<void> => {
    // A root in the tab's copy saves waiting for the record, but the thread may have begun before it.
    const rootAtHand = board.posts.peek().find((post) => post.root && post.threadId === threadId);
    await passage.open(landed ?? rootAtHand?.ordinal ?? 1, LEAD);
    if (landed === undefined && passage.hasEarlier.peek()) await passage.open(1, 0);
  };
  const { entries, ready, showNewest } = usePassage(board, passage, listing.bookmark, open, async () =>
    passage.hasEarlier.peek() ? roots.find([threadId]) : undefined,
  );

  const posts = passage.posts.value;
  const [hasEarlier, hasLater] = [passage.hasEarlier.value, passage.hasLater.value];
  const root = useKept(roots.known.value.get(threadId) ?? posts.find((post) => post.root));
  const replies = posts.filter(({ ordinal }) => ordinal !== root?.ordinal);
  const landedOn = posts.find(({ ordinal }) => ordinal === landed);
  const answering = useRepliedTo(board, threadId, [...posts, ...passage.waiting.value], landedOn) ?? root;
  const count = counted(replies.length, "reply", "replies");
  return (
    <DetailPane
      title="Thread"
      embedded={embedded}
      head={
        <>
          {posts.length > 0 && <span class="fine">{hasEarlier || hasLater ? `${count} shown` : count}</span>}
          {!embedded && <Unread board={board} />}
        </>
      }
      dock={
        <>
          {hasLater && (
            <div class="newest-anchor below">
              <Newest icon="down" label="To the newest" onClick={showNewest} />
            </div>
          )}
          <ReplyDock
            board={board}
            place={`thread ${threadId}`}
            to={answering}
            holder={
              board.needs.peek().some(({ question }) => question?.ordinal === answering?.ordinal)
                ? undefined
                : holder
            }
            onSent={showNewest}
          />
        </>
      }
    >
      <InListing.Provider value={listing}>
        {root && <Row board={board} post={root} />}
        {!root && posts.length > 0 && (
          <NoRoot pending={!ready || (hasEarlier && !roots.known.value.has(threadId))} />
        )}
        {!root && posts.length === 0 && ready && <Absent board={board} what="thread" passage={passage} />}
        {ready && landed !== undefined && !landedOn && posts.length > 0 && !hasEarlier && !hasLater && (
          <p class="no-root">
            The post that the link names, #{landed}, has expired or is not in this thread.
          </p>
        )}
        {posts.length > 0 && (hasEarlier || (passage.problem.value && !hasLater)) && (
          <More list={passage} label="Load earlier replies" onClick={() => passage.showEarlier()} />
        )}
        <div class="thread-replies" ref={entries}>
          {replies.map((post) => (
            <Row key={post.ordinal} board={board} post={post} />
          ))}
        </div>
        {hasLater && <More list={passage} label="Load later replies" onClick={() => passage.showLater()} />}
      </InListing.Provider>
    </DetailPane>
  );
}

/** The root stays on show when the replies around it make way. */
function useKept(root: Post | undefined): Post | undefined {
  const kept = useMemo(() => ({ root }), []);
  kept.root = root ?? kept.root;
  return kept.root;
}
