import { isTheBoard } from "@postroom/client/agent/names";
import { wordsOf } from "@postroom/shared/search";
import type { Post } from "@postroom/web/protocol/posts";
import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useContext, useMemo } from "preact/hooks";
import type { Board } from "../state/board.js";
import { nameOf } from "../state/names.js";
import type { Route } from "../state/route.js";
import { bytes } from "../text/format.js";
import { Markdown } from "../text/markdown.js";
import { visibleName } from "../text/visible.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar, Name, PaneName } from "../ui/name.js";
import { Time } from "../ui/time.js";
import { tagClass } from "../ui/tones.js";
import { InListing } from "./listing.js";

/** Kinds that say no more than the post's place does. */
const UNMARKED = ["", "note", "reply"];

/** The link that lands on a post. */
export function placeOf({ threadId, ordinal }: Post): Partial<Route> {
  return { thread: threadId, post: String(ordinal) };
}

interface Props {
  board: Board;
  post: Post;
  /** It stands outside its thread, and leads there. */
  linked?: boolean;
}

export function PostView({ board, post, linked }: Props): VNode {
  const { ordinal, paneId, persona, kind, person, toPaneId, answered } = post;
  const { bookmark, search, landed } = useContext(InListing);
  const words = useMemo(() => wordsOf(search), [search]);
  const isNew = useComputed(() => board.seen.isNew(ordinal)).value;
  const place = { ...placeOf(post), q: search };
  const foldKey = `text ${ordinal}`;
  return (
    <div class={landed === ordinal ? "post landed" : "post"} data-ordinal={ordinal}>
      <Avatar id={paneId} name={nameOf(paneId, persona)} person={person} />
      {isNew && (
        <span class="new" title="New since you last looked">
          <span class="unseen">new</span>
        </span>
      )}
      <div class="post-head">
        <span class="byline">
          <Author paneId={paneId} persona={persona} />
          <Recipients post={post} lead="to" />
          {!UNMARKED.includes(kind) && (
            <Link to={{ kind }} class={tagClass(kind)} title="Show posts of this kind">
              <Name>{kind}</Name>
            </Link>
          )}
          {answered.length > 0 && (
            <span class="tag good" title={`Closed #${answered.join(", #")}`}>
              answer
            </span>
          )}
          {toPaneId && person && <Receipt board={board} post={post} />}
          {post.root && post.replyTo !== undefined && (
            <Link to={{ post: String(post.replyTo) }} class="to">
              in reply to #{post.replyTo}
            </Link>
          )}
          {linked && !post.root && (
            <Link to={place} class="to">
              in a thread
            </Link>
          )}
        </span>
        {linked && !isTheBoard(post) && (
          <Link
            to={post.root && post.threadId && !search ? { thread: post.threadId } : place}
            class="reply-link"
            title="Open the thread and reply"
          >
            <Icon name="reply" />
            <span class="unseen">Open thread</span>
          </Link>
        )}
        <Link to={place} class="permalink">
          <span class="ordinal">#{ordinal}</span> <Time ms={post.arrivedMs} />
        </Link>
      </div>
      <div class="post-body">
        <Markdown
          text={post.text}
          words={words}
          unfolded={landed === ordinal || bookmark?.isUnfolded(foldKey)}
          onUnfold={(unfolded) => bookmark?.unfold(foldKey, unfolded)}
        />
        <Cut post={post} />
      </div>
    </div>
  );
}

export function Recipients({ post, lead }: { post: Post; lead: string }): VNode | null {
  const { toPaneId, toPersona, toPaneIds } = post;
  const names = [
    toPaneId ? nameOf(toPaneId, toPersona) : toPersona,
    ...toPaneIds.map((id) => nameOf(id)),
  ].filter(Boolean);
  if (names.length === 0) return null;
  return (
    <span class="to" title={visibleName([toPaneId, ...toPaneIds].filter(Boolean).join(", "))}>
      {lead} <Name>{names.join(", ")}</Name>
    </span>
  );
}

export function Cut({ post: { cutBytes } }: { post: Post }): VNode | null {
  return cutBytes > 0 ? <p class="fine">Too long: its last {bytes(cutBytes)} were cut off.</p> : null;
}

export function Author({ paneId, persona }: Pick<Post, "paneId" | "persona">): VNode {
  // Such as the board itself, which has no timeline.
  if (paneId === "")
    return (
      <span class="author">
        <Name>{persona}</Name>
      </span>
    );
  return (
    <Link to={{ agent: paneId }} class="author" title={`Timeline of ${visibleName(paneId)}`}>
      <PaneName paneId={paneId} persona={persona} />
    </Link>
  );
}

/** Whether the agent that a post is for has read it. */
export function Receipt({ board, post }: { board: Board; post: Post }): VNode {
  const read = useComputed(() => hasRead(board, post)).value;
  return (
    <span class={read ? "receipt read" : "receipt"}>
      <Icon name={read ? "check" : "clock"} />
      {read ? "Read" : "Sent"}
    </span>
  );
}

export function hasRead(board: Board, { toPaneId, ordinal }: Post): boolean {
  return (board.agentOf.value.get(toPaneId)?.readOrdinal ?? 0) >= ordinal;
}
