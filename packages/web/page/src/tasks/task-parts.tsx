// What a task's row and its own view both say.

import type { Some, TaskRef, TaskRow } from "@postroom/web/protocol/tasks";
import type { VNode } from "preact";
import { type Route, route } from "../state/route.js";
import { number } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Link } from "../ui/link.js";
import { tagClass } from "../ui/tones.js";
import { holderName, stateWords } from "./words.js";

/** The list beside the task stays as it is. */
export function placeOfTask(project: string, task: string): Partial<Route> {
  const { view, q, skip } = route.value;
  return { view: "tasks", project, task, ...(view === "tasks" && { q, skip }) };
}

export function StateTag({ state }: { state: string }): VNode {
  return <span class={tagClass(state)}>{stateWords(state)}</span>;
}

export function TaskLink(props: { project: string; id: string }): VNode {
  return (
    <Link to={placeOfTask(props.project, props.id)} class="task-link">
      <bdi>{visibleName(props.id)}</bdi>
    </Link>
  );
}

/** Such as "api (active), tax (failed) and 2 more". */
export function Refs({ project, refs }: { project: string; refs: Some<TaskRef> }): VNode {
  const more = refs.total - refs.items.length;
  return (
    <>
      {refs.items.map(({ id, state }, index) => (
        <span key={id}>
          {index > 0 && ", "}
          <TaskLink project={project} id={id} /> <span data-state={state}>({stateWords(state)})</span>
        </span>
      ))}
      {more > 0 && ` and ${number(more)} more`}
    </>
  );
}

export function Pane({ paneId, persona }: { paneId: string; persona?: string }): VNode {
  const name = <bdi>{visibleName(holderName(paneId, persona))}</bdi>;
  return paneId === "human" ? (
    name
  ) : (
    <Link to={{ agent: paneId }} class="task-link">
      {name}
    </Link>
  );
}

/** Who holds it, or who lost it. */
export function Holder({ task }: { task: TaskRow }): VNode | null {
  const { paneId, persona, workerPaneId, trouble } = task;
  if (!paneId && !trouble) return null;
  return (
    <span class="holder">
      {paneId ? "with " : "was with "}
      <Pane paneId={paneId || workerPaneId} persona={paneId && persona} />{" "}
      {trouble && <span class={trouble === "blocked" ? "tag warm" : "tag bad"}>{trouble}</span>}
    </span>
  );
}

/** Follows "waits for". */
export function Obstacle({ task: { project, obstacle } }: { task: TaskRow }): VNode | null {
  if (!obstacle) return null;
  return (
    <>
      <code>
        <bdi>{visibleName(obstacle.file)}</bdi>
      </code>
      , claimed by <Pane paneId={obstacle.paneId} persona={obstacle.persona} />
      {obstacle.taskId && (
        <>
          {" "}
          for <TaskLink project={project} id={obstacle.taskId} />
        </>
      )}
    </>
  );
}
