import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { notifyOfNeeds } from "../needs/notifications.js";
import { RoomsScreen } from "../rooms/rooms-screen.js";
import { Board } from "../state/board.js";
import { route } from "../state/route.js";
import { tokens } from "../state/tokens.js";
import { OpenChange } from "../tasks/change-dialog.js";
import { BoardScreen } from "./board-screen.js";
import { Boundary } from "./boundary.js";
import { Header } from "./header.js";
import { SessionDialogs } from "./session-dialogs.js";
import { waitingAt } from "./shut-out.js";

const SCREENS = new Map([
  ["agents", "Agents"],
  ["tasks", "Tasks"],
  ["digest", "Digest"],
]);

/** The board is followed on every screen, so that the title can count what needs a person. */
export function App(): VNode {
  const { session, view } = route.value;
  const given = tokens.value;
  const board = useMemo(() => new Board(session, given.board), [session, given.board]);
  // A token that is given again is tried again.
  useEffect(() => {
    board.open();
    return () => board.close();
  }, [board, given]);
  useEffect(() => notifyOfNeeds(board), [board]);
  return (
    <>
      <Title board={board} />
      <Header board={board} />
      <Boundary>
        {view === "rooms" ? <RoomsScreen /> : <BoardScreen key={`${session} ${given.board}`} board={board} />}
      </Boundary>
      <SessionDialogs />
      <OpenChange board={board} />
    </>
  );
}

function Title({ board }: { board: Board }): null {
  const { session, view, thread, post } = route.value;
  const waiting = waitingAt(board);
  const lost = board.problem.value?.kind === "away" && "Disconnected";
  const screen = SCREENS.get(view) ?? (thread || post ? "Thread" : "Board");
  const parts = view === "rooms" ? ["Rooms"] : [lost, screen, session.replace(/[^\w.:-]/g, "?")];
  // It is set while rendering, because a tab in the background is slow to run effects.
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${parts.filter(Boolean).join(" · ")} · Postroom`;
  return null;
}
