import { isTheBoard } from "@postroom/client/agent/names";
import type { Post } from "@postroom/web/protocol/posts";
import { useComputed } from "@preact/signals";
import { useState } from "preact/hooks";
import { addressOf } from "../drafts/drafts.js";
import type { Board } from "../state/board.js";

/**
 * The post of a thread that a reply is for: the one that a link led to, until a person has written below it, or else
 * an open question, or else the latest. One that comes while the thread is open counts once it has been on screen.
 */
export function useRepliedTo(
  board: Board,
  threadId: string,
  posts: readonly Post[],
  landedOn: Post | undefined,
): Post | undefined {
  const [openedAt] = useState(() => board.posts.peek().at(-1)?.ordinal ?? 0);
  const counts = (post: Post | undefined): post is Post =>
    post !== undefined &&
    !post.person &&
    !isTheBoard(post) &&
    (post.ordinal <= openedAt || !board.seen.isUnread(post.ordinal));
  const asked = useComputed(() =>
    board.needs.value
      .map(({ question }) => question)
      .findLast((question) => question?.threadId === threadId && counts(question)),
  ).value;
  if (counts(landedOn)) {
    const isAskersRemark = landedOn.paneId === asked?.paneId && !addressOf(landedOn).answers;
    if (!isAskersRemark && !posts.some(({ person, ordinal }) => person && ordinal > landedOn.ordinal))
      return landedOn;
  }
  return asked ?? posts.findLast(counts);
}
