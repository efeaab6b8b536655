import type { Post } from "@postroom/web/protocol/posts";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { addressOf, Composer } from "../drafts/composer.js";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { isByTheBoard } from "../state/posts.js";
import { goBack } from "../state/route.js";
import { counted } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Empty } from "../ui/notice.js";
import { isAtEnd, scrollerOf } from "../ui/reading.js";
import { NoRoot } from "./entry.js";
import { ENTRIES_MAX, Feed } from "./feed.js";
import { Newest, Older } from "./feed-ends.js";
import { PostView } from "./post.js";
import { useLiveFeed } from "./use-live-feed.js";

/** One thread, oldest post first. It grows at its end, which moves nothing, until the page is full. */
export function ThreadPane({ board, threadId }: { board: Board; threadId: string }): VNode {
  const feed = useMemo(() => new Feed(board, { threadId }, ENTRIES_MAX), []);
  const list = useRef<HTMLDivElement>(null);
  const holding = useLiveFeed(board, feed, () => {
    const scroller = scrollerOf(list.current);
    const overflows = feed.entries.peek().length + feed.waiting.peek().length > ENTRIES_MAX;
    return overflows && scroller !== undefined && !isAtEnd(scroller);
  });
  const posts = feed.entries.value.map(({ latest }) => latest).reverse();
  const knownRoots = feed.roots.known.value;
  const hasOlder = feed.hasOlder.value;
  useEffect(() => {
    if (hasOlder) void feed.roots.find([threadId]);
  }, [hasOlder, knownRoots]);

  const root = knownRoots.get(threadId) ?? posts.find((post) => post.root);
  const replies = posts.filter(({ ordinal }) => ordinal !== root?.ordinal);
  const showNewest = (): void => {
    feed.catchUp();
    requestAnimationFrame(() => list.current?.lastElementChild?.scrollIntoView({ block: "end" }));
  };
  const count = counted(replies.length, "reply", "replies");
  return (
    <Pane
      board={board}
      place={`thread ${threadId}`}
      answering={posts.findLast((post) => !post.person && !isByTheBoard(post)) ?? root}
      subtitle={hasOlder || feed.leftNewest.value ? `${count} shown` : count}
      notice={holding && <Newest feed={feed} icon="down" onClick={showNewest} />}
      onSent={showNewest}
    >
      {root ? (
        <Row board={board} post={root} unfolded />
      ) : posts.length > 0 || hasOlder ? (
        <NoRoot pending={hasOlder && !knownRoots.has(threadId)} />
      ) : (
        <Missing />
      )}
      <Older feed={feed} label="Load earlier replies" />
      <div class="thread-replies" ref={list}>
        {replies.map((post) => (
          <Row key={post.ordinal} board={board} post={post} />
        ))}
      </div>
    </Pane>
  );
}

/** A post that is in no thread, with the recent posts that answer it. */
export function LonePostPane({ board, ordinal }: { board: Board; ordinal: number }): VNode {
  const posts = board.posts.value;
  /** `null` once the record is known not to have it. */
  const [post, setPost] = useState<Post | null | undefined>(() =>
    posts.find((one) => one.ordinal === ordinal),
  );
  useEffect(() => {
    if (post) return;
    call("posts", { session: board.session, beforeOrdinal: ordinal + 1, filter: {} }).then(
      ({ items: [found] }) => setPost(found?.ordinal === ordinal ? found : null),
      () => setPost(null),
    );
  }, [board.starts.value]);
  const answers = posts.filter(({ replyTo }) => replyTo === ordinal).slice(-ENTRIES_MAX);
  return (
    <Pane board={board} place={`post ${ordinal}`} answering={post ?? undefined} subtitle="">
      {post && <Row board={board} post={post} unfolded />}
      {post === null && <Missing />}
      <div class="thread-replies">
        {answers.map((answer) => (
          <Row key={answer.ordinal} board={board} post={answer} />
        ))}
      </div>
    </Pane>
  );
}

interface PaneProps {
  board: Board;
  place: string;
  /** The post that a reply would answer. */
  answering: Post | undefined;
  subtitle: string;
  notice?: ComponentChildren;
  onSent?(): void;
  children: ComponentChildren;
}

function Pane({ board, place, answering, subtitle, notice, onSent, children }: PaneProps): VNode {
  const title = useRef<HTMLHeadingElement>(null);
  /** Once a reply is begun, later posts do not change whom it is for. */
  const [begunFor, setBegunFor] = useState<Post>();
  const target = begunFor ?? answering;
  useLayoutEffect(() => title.current?.focus(), []);
  return (
    <section class="pane feed" aria-labelledby="feed-title">
      <div class="pane-head">
        <IconButton icon="back" label="Back" onClick={goBack} />
        <h2 id="feed-title" ref={title} tabIndex={-1}>
          Thread
        </h2>
        <span class="fine">{subtitle}</span>
        {notice}
      </div>
      <div class="pane-body">{children}</div>
      {target && !isByTheBoard(target) && (
        <div class="dock">
          <Composer
            session={board.session}
            place={place}
            label={target.person ? "Reply" : `Reply to ${visibleName(target.persona)}`}
            to={target.person ? { threadId: target.threadId } : addressOf(target)}
            onDraft={(held) => setBegunFor(held ? target : undefined)}
            onSent={onSent}
          />
        </div>
      )}
    </section>
  );
}

function Row(props: { board: Board; post: Post; unfolded?: boolean }): VNode {
  return (
    <article class="entry" data-entry tabIndex={-1}>
      <PostView {...props} />
    </article>
  );
}

function Missing(): VNode {
  return (
    <Empty icon="search" title="This thread is not on the board">
      <p>It may have expired, or belong to another session.</p>
    </Empty>
  );
}
