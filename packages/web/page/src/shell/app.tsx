import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { RoomsScreen } from "../rooms/rooms-screen.js";
import { tokens } from "../state/api.js";
import { Board } from "../state/board.js";
import { route } from "../state/route.js";
import { BoardScreen } from "./board-screen.js";
import { Header } from "./header.js";

/** The board is followed on every screen, so that the title can count what needs a person. */
export function App(): VNode {
  const { session, view } = route.value;
  const token = tokens.value.board;
  const board = useMemo(() => new Board(session, token), [session, token]);
  useEffect(() => {
    board.open();
    return () => board.close();
  }, [board]);
  return (
    <>
      <Title board={board} />
      <Header board={board} />
      {view === "rooms" ? <RoomsScreen /> : <BoardScreen key={`${session} ${token}`} board={board} />}
    </>
  );
}

function Title({ board }: { board: Board }): null {
  const { session, view } = route.value;
  const waiting = board.waitingCount.value;
  const lost = board.problem.value?.kind === "away" && view !== "rooms";
  const place = view === "rooms" ? "Rooms" : session.replace(/[^\w.:-]/g, "?");
  // It is set while rendering, because a tab in the background is slow to run effects.
  document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${lost ? "Disconnected · " : ""}${place} · Postroom`;
  return null;
}
