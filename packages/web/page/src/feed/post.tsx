import type { Post } from "@postroom/web/protocol/posts";
import { useComputed } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import type { Board } from "../state/board.js";
import type { Route } from "../state/route.js";
import { bytes } from "../text/format.js";
import { Markdown } from "../text/markdown.js";
import { visibleName } from "../text/visible.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar, Name } from "../ui/name.js";
import { Time } from "../ui/time.js";

const TONES: ReadonlyMap<string, string> = new Map([
  ["question", "warm"],
  ["blocked", "warm"],
  ["milestone", "cool"],
  ["task-done", "good"],
  ["done", "good"],
  ["error", "bad"],
  ["task-failed", "bad"],
  ["task-review", "warm"],
  ["claim-lost", "warm"],
]);
/** Kinds that say no more than the post's place does. */
const UNMARKED = ["", "note", "reply"];

export function placeOf({ threadId, ordinal }: Post): Partial<Route> {
  return threadId ? { thread: threadId } : { post: String(ordinal) };
}

interface Props {
  board: Board;
  post: Post;
  unfolded?: boolean;
  /** Follows the heading's other words. */
  children?: ComponentChildren;
}

export function PostView({ board, post, unfolded, children }: Props): VNode {
  const { paneId, persona, kind, person, toPaneId, answered } = post;
  return (
    <div class="post" data-ordinal={post.ordinal}>
      <Avatar id={paneId} name={persona} person={person} />
      <div class="post-head">
        <Author paneId={paneId} persona={persona} />
        <Recipients board={board} post={post} lead="to" />
        {!UNMARKED.includes(kind) && (
          <Link
            to={{ kind }}
            class={`tag ${TONES.get(kind.toLowerCase()) ?? ""}`}
            title="Show posts of this kind"
          >
            <Name>{kind}</Name>
          </Link>
        )}
        {answered.length > 0 && (
          <span class="tag good" title={`Closed #${answered.join(", #")}`}>
            answer
          </span>
        )}
        {toPaneId && person && <Receipt board={board} post={post} />}
        {children}
        <Link to={placeOf(post)} class="permalink">
          <span class="ordinal">#{post.ordinal}</span> <Time ms={post.arrivedMs} />
        </Link>
      </div>
      <div class="post-body">
        <Markdown text={post.text} unfolded={unfolded} />
        <Cut post={post} />
      </div>
    </div>
  );
}

export function Recipients({ board, post, lead }: { board: Board; post: Post; lead: string }): VNode | null {
  const { toPaneId, toPersona, toPaneIds } = post;
  const nameOf = (paneId: string): string => board.agentOf.peek().get(paneId)?.persona || paneId;
  const names = [toPersona || nameOf(toPaneId), ...toPaneIds.map(nameOf)].filter(Boolean);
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
      <Name>{persona || paneId}</Name>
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
