import type { VNode } from "preact";
import { DigestScreen } from "../digest/digest-screen.js";
import type { Board } from "../state/board.js";
import { route } from "../state/route.js";
import { TasksScreen } from "../tasks/tasks-screen.js";
import { Banner } from "../ui/notice.js";
import { Panes } from "./panes.js";
import { presenceOf } from "./presence.js";
import { isShutOut } from "./shut-out.js";
import { Unavailable } from "./unavailable.js";
import { useSessions } from "./use-sessions.js";
import { Warnings } from "./warnings.js";
import { StepsLeft, Welcome, whyEmpty } from "./welcome.js";

export function BoardScreen({ board }: { board: Board }): VNode {
  const problem = board.problem.value;
  const { view } = route.value;
  const started = board.starts.value > 0;
  if (problem && (isShutOut(board) || !started)) {
    return (
      <main class="centred">
        <Unavailable service="board" problem={problem} />
      </main>
    );
  }
  if (!started) return <main class="centred" aria-busy="true" />;
  const ownScreen = view === "tasks" || view === "digest";
  const empty = board.isEmpty.value;
  const Screen = view === "tasks" ? TasksScreen : view === "digest" ? DigestScreen : empty ? Welcome : Panes;
  return (
    <main class="screen">
      {!ownScreen && !empty && <StepsLeft board={board} />}
      <Screen board={board} />
      <Warnings board={board}>{ownScreen && empty && <WhyEmpty board={board} />}</Warnings>
    </main>
  );
}

function WhyEmpty({ board }: { board: Board }): VNode | null {
  const why = whyEmpty(board, presenceOf(board, useSessions(board)));
  return why ? <Banner title={`${why.title}.`}>{why.text}</Banner> : null;
}
