import type { Page } from "@postroom/web/protocol/common";
import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Board } from "../state/board.js";
import { go } from "../state/route.js";
import { visibleName } from "../text/visible.js";
import { Icon, IconButton } from "../ui/icon.js";
import { noteFate, presenceOf, wasSeen } from "./presence.js";
import { askToDelete, exporting, startExport } from "./session-dialogs.js";
import { isShutOut } from "./shut-out.js";
import { useSessions } from "./use-sessions.js";

export function Sessions({ board }: { board: Board }): VNode {
  const { session } = board;
  const listed = useSessions(board);
  // The choices stay while they are read again, unless the token is refused.
  const choices = useRef<Page<string>>(undefined);
  choices.current = listed ?? (isShutOut(board) ? undefined : choices.current);
  const names = choices.current?.items ?? [];

  const there = !isShutOut(board) && presenceOf(board, listed) === "there";
  const filled = there && !board.isEmpty.value && board.older.value !== "unreadable";
  useEffect(() => {
    if (filled) noteFate(session, "seen");
  }, [filled, board, board.starts.value]);
  const elsewhere = there || wasSeen(session) ? undefined : listed?.items[0];
  useEffect(() => {
    // A link that names no session should lead to one that has something in it.
    if (elsewhere && location.search === "") go({ session: elsewhere }, "replace");
  }, [elsewhere]);

  const busy = exporting.value.includes(session);
  return (
    <div class="sessions">
      <select
        aria-label="Session"
        title={visibleName(session)}
        value={session}
        onChange={(event) => go({ session: event.currentTarget.value })}
      >
        {(names.includes(session) ? names : [session, ...names]).map((name) => (
          <option key={name} value={name}>
            {visibleName(name)}
          </option>
        ))}
        {choices.current?.more && <option disabled>More are not listed</option>}
      </select>
      {there && board.mayAdmin.value && (
        <>
          <button
            type="button"
            class="icon-button"
            aria-label="Export session"
            aria-busy={busy}
            title={busy ? "Exporting…" : "Export session"}
            onClick={({ detail: clicks }) => clicks < 2 && void startExport(session)}
          >
            <Icon name={busy ? "clock" : "download"} />
          </button>
          <IconButton icon="trash" label="Delete session" onClick={() => askToDelete(session)} />
        </>
      )}
    </div>
  );
}
