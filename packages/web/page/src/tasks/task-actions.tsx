import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { ACTIONS, actionsFor, begin, type Target } from "./changes.js";

/** Each opens a dialog that names the task, so a click that lands on the wrong card does nothing to it. */
export function TaskActions(props: { board: Board; task: Target & { withPerson?: boolean } }): VNode | null {
  const { board, task } = props;
  const actions = actionsFor(task.state, task.withPerson === true);
  if (!board.mayWrite.value || actions.length === 0) return null;
  return (
    <div class="task-actions">
      {actions.map((action) => (
        <button key={action} type="button" class="button" onClick={() => begin(board, action, task)}>
          {ACTIONS[action].label}
        </button>
      ))}
    </div>
  );
}
