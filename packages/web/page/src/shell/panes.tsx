import type { VNode } from "preact";
import { Agents } from "../agents/agents.js";
import { FeedPane } from "../feed/feed-pane.js";
import { LonePostPane, ThreadPane } from "../feed/thread-pane.js";
import { NeedsYou } from "../needs/needs-you.js";
import type { Board } from "../state/board.js";
import { route } from "../state/route.js";

export function Panes({ board }: { board: Board }): VNode {
  const { view, thread, post, agent, kind, q } = route.value;
  // A narrow screen has room for one of these.
  const showing = view === "agents" ? "agents" : thread || post || agent || kind || q ? "detail" : "all";
  return (
    <div class="board" data-showing={showing}>
      <NeedsYou board={board} />
      {thread ? (
        <ThreadPane key={`thread ${thread}`} board={board} threadId={thread} />
      ) : post ? (
        <LonePostPane key={`post ${post}`} board={board} ordinal={Number(post)} />
      ) : (
        <FeedPane board={board} />
      )}
      <Agents board={board} />
    </div>
  );
}
