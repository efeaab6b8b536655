import type { VNode } from "preact";
import { Unavailable } from "../shell/unavailable.js";
import type { Board } from "../state/board.js";
import { route } from "../state/route.js";
import { sentence } from "../text/format.js";
import { Banner } from "../ui/notice.js";
import { Agents } from "./agents.js";
import { lostUnread } from "./feed-ends.js";
import { FeedPane } from "./feed-pane.js";
import { NeedsYou } from "./needs-you.js";
import { LonePostPane, ThreadPane } from "./thread-pane.js";
import { Welcome } from "./welcome.js";

export function BoardScreen({ board }: { board: Board }): VNode {
  const problem = board.problem.value;
  const started = board.starts.value > 0;
  if (problem && (problem.kind !== "away" || !started)) {
    return (
      <main class="centred">
        <Unavailable service="board" problem={problem} />
      </main>
    );
  }
  if (!started) return <main class="centred" aria-busy="true" />;
  return (
    <main class="screen">
      {board.isEmpty.value ? <Welcome board={board} /> : <Panes board={board} />}
      <Warnings board={board} />
    </main>
  );
}

function Panes({ board }: { board: Board }): VNode {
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

function Warnings({ board }: { board: Board }): VNode {
  const problem = board.problem.value;
  const gaps = board.gaps.value.map(({ fromOrdinal: from, toOrdinal: to }) =>
    from === to ? `#${from}` : `#${from} to #${to}`,
  );
  // A board with posts says this at the end of its feed.
  const lost = board.isEmpty.value ? (board.fleet.value?.stats.intakeLost ?? 0) : 0;
  return (
    <div aria-live="polite">
      {problem ? (
        <Banner title="Reconnecting.">What you see may be out of date. {sentence(problem.message)}</Banner>
      ) : board.older.value === "unreadable" ? (
        <Banner title="The record cannot be read.">
          Only new posts are shown, and they are not yet stored.
        </Banner>
      ) : (
        board.fleet.value?.stats.durable === false && (
          <Banner title="The board is live-only.">
            New posts are shown but not stored, so a restart would lose them.
          </Banner>
        )
      )}
      {lost > 0 && <Banner title="Some posts never arrived.">{lostUnread(lost)}</Banner>}
      {gaps.length > 0 && (
        <Banner title="Some posts were dropped.">The record no longer had {gaps.join(", ")}.</Banner>
      )}
    </div>
  );
}
