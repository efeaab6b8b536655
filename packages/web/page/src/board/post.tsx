import type { Post } from "@postroom/web/protocol";
import { useComputed } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import type { Board } from "../state/board.js";
import { hasRead } from "../state/needs.js";
import { isPerson } from "../state/person.js";
import type { Route } from "../state/route.js";
import { Markdown } from "../text/markdown.js";
import { visibleName } from "../text/visible.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar, Name, Time } from "../ui/name.js";

const TONES: ReadonlyMap<string, string> = new Map([
  ["question", "warm"],
  ["blocked", "warm"],
  ["milestone", "cool"],
  ["task-done", "good"],
  ["done", "good"],
  ["error", "bad"],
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
  const { paneId, persona, kind, toPaneId, toPersona } = post;
  return (
    <div class="post" data-ordinal={post.ordinal}>
      <Avatar id={paneId} name={persona} />
      <div class="post-head">
        <Author paneId={paneId} persona={persona} />
        {(toPaneId || toPersona) && (
          <span class="to" title={visibleName(toPaneId)}>
            to <Name>{toPersona || board.agentOf.peek().get(toPaneId)?.persona || toPaneId}</Name>
          </span>
        )}
        {!UNMARKED.includes(kind) && (
          <Link
            to={{ kind }}
            class={`tag ${TONES.get(kind.toLowerCase()) ?? ""}`}
            title="Show posts of this kind"
          >
            <Name>{kind}</Name>
          </Link>
        )}
        {toPaneId && isPerson(paneId) && <Receipt board={board} post={post} />}
        {children}
        <Link to={placeOf(post)} class="permalink">
          <span class="ordinal">#{post.ordinal}</span> <Time ms={post.arrivedMs} />
        </Link>
      </div>
      <div class="post-body">
        <Markdown text={post.text} unfolded={unfolded} />
      </div>
    </div>
  );
}

export function Author({ paneId, persona }: Pick<Post, "paneId" | "persona">): VNode {
  return (
    <Link to={{ agent: paneId }} class="author" title={`Timeline of ${visibleName(paneId)}`}>
      <Name>{persona || paneId}</Name>
    </Link>
  );
}

/** Whether the agent that a post is for has read it. */
export function Receipt({ board, post }: { board: Board; post: Post }): VNode {
  const read = useComputed(() => hasRead(board.agentOf.value.get(post.toPaneId), post)).value;
  return (
    <span class={read ? "receipt read" : "receipt"}>
      <Icon name={read ? "check" : "clock"} />
      {read ? "Read" : "Sent"}
    </span>
  );
}
