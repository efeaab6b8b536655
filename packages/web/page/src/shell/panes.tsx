import type { VNode } from "preact";
import { Agents } from "../agents/agents.js";
import { CatchUpPane } from "../feed/catch-up-pane.js";
import { FeedPane } from "../feed/feed-pane.js";
import { PostPane } from "../feed/post-pane.js";
import { ThreadPane } from "../feed/thread-pane.js";
import { NeedsYou } from "../needs/needs-you.js";
import type { Board } from "../state/board.js";
import { route, visit } from "../state/route.js";

export function Panes({ board }: { board: Board }): VNode {
  const { view, thread, post, after, agent, kind, q } = route.value;
  // A narrow screen has room for one of these.
  const showing =
    view === "agents" ? "agents" : thread || post || after || agent || kind || q ? "detail" : "all";
  return (
    <div class="board" data-showing={showing}>
      <NeedsYou board={board} />
      {thread ? (
        <ThreadPane key={visit.value} board={board} threadId={thread} landed={ordinalIn(post) || undefined} />
      ) : post ? (
        <PostPane key={visit.value} board={board} ordinal={ordinalIn(post)} />
      ) : after ? (
        <CatchUpPane key={visit.value} board={board} after={ordinalIn(after)} />
      ) : (
        <FeedPane board={board} />
      )}
      <Agents board={board} />
    </div>
  );
}

/** 0 if a link has something else in its place. */
function ordinalIn(part: string): number {
  return /^\d{1,15}$/.test(part) ? Number(part) : 0;
}
