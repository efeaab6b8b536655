import { isTheBoard } from "@postroom/client/agent/names";
import type { Post } from "@postroom/web/protocol/posts";
import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Composer } from "../drafts/composer.js";
import type { Aim } from "../drafts/drafts.js";
import { addressOf } from "../drafts/drafts.js";
import type { Board } from "../state/board.js";
import { nameOf } from "../state/names.js";
import { isPerson } from "../state/person.js";
import { goBack } from "../state/route.js";
import { sentence } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Empty } from "../ui/notice.js";
import type { Passage } from "./passage.js";
import { PostView } from "./post.js";

interface Props {
  title: string;
  /** It is part of another screen, so it has no way back and takes no focus. */
  embedded?: boolean;
  /** Follows the title. */
  head?: ComponentChildren;
  dock?: ComponentChildren;
  children?: ComponentChildren;
}

/** Takes the feed's place, to show posts oldest first. */
export function DetailPane({ title, embedded, head, dock, children }: Props): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    if (!embedded) heading.current?.focus({ preventScroll: true });
  }, []);
  return (
    <section class="pane feed" aria-labelledby={id}>
      <div class="pane-head">
        {!embedded && <IconButton icon="back" label="Back" onClick={goBack} />}
        <h2 id={id} ref={heading} tabIndex={-1}>
          {title}
        </h2>
        {head}
      </div>
      <div class="pane-body">{children}</div>
      {dock}
    </section>
  );
}

export function Row({ board, post, linked }: { board: Board; post: Post; linked?: boolean }): VNode {
  return (
    <article class="entry" data-entry={post.ordinal} tabIndex={-1}>
      <PostView board={board} post={post} linked={linked} />
    </article>
  );
}

interface ReplyProps {
  board: Board;
  place: string;
  /** The post that a reply would answer. */
  to: Post | undefined;
  /** Gets the reply in place of that post's author, unless it is a person. */
  holder?: string | undefined;
  onSent?(): void;
}

export function ReplyDock({ board, place, to, holder, onSent }: ReplyProps): VNode | null {
  if (!to || isTheBoard(to) || !board.mayWrite.value) return null;
  const toHolder = holder && holder !== to.paneId && holder !== "human" && !isPerson(holder);
  const aim: Aim = toHolder
    ? { label: `Message ${visibleName(nameOf(holder))}`, to: { threadId: to.threadId, toPaneId: holder } }
    : to.person
      ? { label: "Reply", to: { threadId: to.threadId } }
      : { label: `Reply to ${visibleName(nameOf(to.paneId, to.persona))}`, to: addressOf(to) };
  return (
    <div class="dock">
      <Composer session={board.session} place={place} {...aim} onSent={onSent} />
    </div>
  );
}

/** Stands for a thread or a post that could not be shown. Only a record that was read can be said to lack it. */
export function Absent({ board, what, passage }: { board: Board; what: string; passage: Passage }): VNode {
  const problem = passage.problem.value;
  if (problem || board.older.value === "unreadable") {
    return (
      <Empty icon="alert" title={`This ${what} cannot be read now`}>
        <p>{problem ? sentence(problem.message) : "The board cannot read its record."}</p>
        {problem && (
          <button type="button" class="button" onClick={() => passage.retry()}>
            Try again
          </button>
        )}
      </Empty>
    );
  }
  return (
    <Empty icon="search" title={`This ${what} is not on the board`}>
      <p>It may have expired, or belong to another session.</p>
    </Empty>
  );
}
