import type { Post } from "@postroom/web/protocol/posts";
import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { route, visit } from "../state/route.js";
import { Bookmark } from "./bookmark.js";
import { Absent, DetailPane, ReplyDock, Row } from "./detail-pane.js";
import { InListing } from "./listing.js";
import { Passage, POSTS_MAX } from "./passage.js";
import { ThreadPane } from "./thread-pane.js";
import { Unread } from "./unread.js";
import { usePosition } from "./use-position.js";

/** The post with an ordinal: in its thread, if it has one. */
export function PostPane({ board, ordinal }: { board: Board; ordinal: number }): VNode {
  const passage = useMemo(() => new Passage(board, {}), []);
  const [asked, setAsked] = useState(false);
  const [first] = passage.posts.value;
  useEffect(() => {
    void passage.open(Math.max(ordinal, 1), 0, 1).then(() => setAsked(true));
    return () => passage.stopLoading();
  }, [board.starts.value]);
  if (first?.ordinal !== ordinal) {
    return (
      <DetailPane title="Thread">
        {asked && <Absent board={board} what="post" passage={passage} />}
      </DetailPane>
    );
  }
  return first.threadId ? (
    <ThreadPane board={board} threadId={first.threadId} landed={ordinal} />
  ) : (
    <LonePost board={board} post={first} />
  );
}

/** A post that is in no thread, with the recent posts that answer it. */
function LonePost({ board, post }: { board: Board; post: Post }): VNode {
  const { ordinal } = post;
  const listing = useMemo(
    () => ({ bookmark: new Bookmark(visit.peek()), search: route.peek().q, landed: ordinal }),
    [],
  );
  const answersNow = (): Post[] =>
    board.posts.value.filter(({ replyTo }) => replyTo === ordinal).slice(-POSTS_MAX);
  const answers = useMemo(answersNow, [useComputed(() => answersNow().at(-1)).value]);
  const entries = useRef<HTMLDivElement>(null);
  const { bookmark } = listing;
  usePosition(entries, {
    bookmark,
    seen: board.seen,
    ready: true,
    head: () => board.head,
    held: () => undefined,
  });
  return (
    <DetailPane
      title="Thread"
      head={<Unread board={board} />}
      dock={<ReplyDock board={board} place={`post ${ordinal}`} to={post} />}
    >
      <InListing.Provider value={listing}>
        <Row board={board} post={post} />
        <div class="thread-replies" ref={entries}>
          {answers.map((answer) => (
            <Row key={answer.ordinal} board={board} post={answer} />
          ))}
        </div>
      </InListing.Provider>
    </DetailPane>
  );
}
