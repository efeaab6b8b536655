import type { VNode } from "preact";
import { DigestScreen } from "../digest/digest-screen.js";
import { lostUnread } from "../feed/feed-ends.js";
import type { Board } from "../state/board.js";
import { route } from "../state/route.js";
import { TasksScreen } from "../tasks/tasks-screen.js";
import { sentence } from "../text/format.js";
import { Banner } from "../ui/notice.js";
import { Panes } from "./panes.js";
import { Unavailable } from "./unavailable.js";
import { Welcome } from "./welcome.js";

export function BoardScreen({ board }: { board: Board }): VNode {
  const problem = board.problem.value;
  const { view } = route.value;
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
      {view === "tasks" ? (
        <TasksScreen board={board} />
      ) : view === "digest" ? (
        <DigestScreen board={board} />
      ) : board.isEmpty.value ? (
        <Welcome board={board} />
      ) : (
        <Panes board={board} />
      )}
      <Warnings board={board} />
    </main>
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
