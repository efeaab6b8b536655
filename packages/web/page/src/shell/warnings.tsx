import type { ComponentChildren, VNode } from "preact";
import { lostUnread } from "../feed/accounting.js";
import type { Board } from "../state/board.js";
import { Banner } from "../ui/notice.js";
import { useBegunAgain } from "./presence.js";
import { Reconnecting } from "./unavailable.js";

export function Warnings({ board, children }: { board: Board; children: ComponentChildren }): VNode {
  const problem = board.problem.value;
  const [begunAgain, forget] = useBegunAgain(board);
  const gaps = board.gaps.value.map(({ fromOrdinal: from, toOrdinal: to }) =>
    from === to ? `#${from}` : `#${from} to #${to}`,
  );
  // A board with posts says this at the end of its feed.
  const lost = board.isEmpty.value ? (board.fleet.value?.stats.intakeLost ?? 0) : 0;
  return (
    <div aria-live="polite">
      {children}
      {begunAgain && (
        <Banner title="This session has begun again.">
          The one that was here was deleted, or has expired.{" "}
          <button type="button" class="text-button" onClick={forget}>
            Got it
          </button>
        </Banner>
      )}
      {problem ? (
        <Reconnecting service="board" problem={problem} />
      ) : board.older.value === "unreadable" ? (
        <Banner title="The record cannot be read.">
          The board's store is failing. Only new posts are shown, and they are not yet stored.
        </Banner>
      ) : (
        board.fleet.value?.stats.durable === false && (
          <Banner title="The board is live-only.">
            Its store is failing, or it has none. New posts are shown, but a restart would lose them.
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
