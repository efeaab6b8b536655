import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { route } from "../state/route.js";
import { PlanPane } from "./plan-pane.js";
import { TaskView } from "./task-view.js";

export function TasksScreen({ board }: { board: Board }): VNode {
  const { project, task } = route.value;
  return (
    <div class="tasks" data-showing={task ? "task" : "plan"}>
      <PlanPane board={board} />
      {task && <TaskView key={JSON.stringify([project, task])} board={board} project={project} id={task} />}
    </div>
  );
}
