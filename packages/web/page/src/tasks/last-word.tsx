// The latest post by an agent in a task's thread, which may take back what its handover said.

import type { Post } from "@postroom/web/protocol/posts";
import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { usePolled } from "../state/use-polled.js";
import { Markdown } from "../text/markdown.js";
import { PaneName } from "../ui/name.js";
import { Time } from "../ui/time.js";

/** The stream tells of a new one at once, and the record has one that is older than the tab's posts. */
export function useLastWord(board: Board, threadId: string): { word?: Post; known: boolean } {
  const isWord = (post: Post): boolean =>
    post.threadId === threadId && !post.root && !post.person && post.paneId !== "";
  const live = useComputed(() => board.posts.value.findLast(isWord)).value;
  const request = { session: board.session, beforeOrdinal: Number.MAX_SAFE_INTEGER, filter: { threadId } };
  const { value, problem } = usePolled(threadId, (signal) => call("posts", request, signal));
  const stored = value?.items.find(isWord);
  return {
    word: stored && stored.ordinal > (live?.ordinal ?? 0) ? stored : live,
    known: Boolean(value ?? problem),
  };
}

export function LastWord({ post: { paneId, persona, arrivedMs, text } }: { post: Post }): VNode {
  return (
    <div class="task-notice">
      <p class="fine">
        Latest from an agent: <PaneName paneId={paneId} persona={persona} />, <Time ms={arrivedMs} />
      </p>
      <Markdown text={text} />
    </div>
  );
}
