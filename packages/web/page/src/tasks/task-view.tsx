import type { Some, TaskRef, WholeTask } from "@postroom/web/protocol/tasks";
import type { ComponentChildren, VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { ThreadPane } from "../feed/thread-pane.js";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { go, route } from "../state/route.js";
import { pauseByTotal, usePolled } from "../state/use-polled.js";
import { duration, number, sentence } from "../text/format.js";
import { Markdown } from "../text/markdown.js";
import { visible, visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Alert, Empty } from "../ui/notice.js";
import { Time } from "../ui/time.js";
import { changes } from "./changes.js";
import { TaskActions } from "./task-actions.js";
import { Holder, Obstacle, Pane, Refs, StateTag, TaskLink } from "./task-parts.js";
import { stateWords } from "./words.js";

export function TaskView({ board, project, id }: { board: Board; project: string; id: string }): VNode {
  const { session } = board;
  const { value, problem, refresh } = usePolled(
    session,
    (signal) => call("task", { session, project, id }, signal),
    pauseByTotal,
  );
  useEffect(refresh, [changes.all.value.length]);
  const title = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => title.current?.focus(), []);
  const task = value?.task;
  return (
    <div class="task-view">
      <section class="pane task-sheet" aria-labelledby="task-title">
        <div class="pane-head">
          <IconButton
            icon="back"
            label="All tasks"
            onClick={() => go({ ...route.peek(), project: "", task: "" })}
          />
          <h2 id="task-title" ref={title} tabIndex={-1}>
            Task <bdi>{visibleName(id)}</bdi>
          </h2>
          {task && <StateTag state={task.state} />}
        </div>
        <div class="pane-body" tabIndex={0}>
          {problem && (
            <Alert>
              The task cannot be read{task && ", so this may be out of date"}. {sentence(problem.message)}
            </Alert>
          )}
          {task && <Sheet board={board} task={task} />}
          {value && !task && (
            <Empty icon="search" title="This task is not on the board">
              <p>Its plan may have ended and been dropped, or it may belong to another project or session.</p>
            </Empty>
          )}
        </div>
      </section>
      {task && (
        <ThreadPane
          key={task.threadId}
          board={board}
          threadId={task.threadId}
          holder={task.paneId}
          embedded
        />
      )}
    </div>
  );
}

function Sheet({ board, task }: { board: Board; task: WholeTask }): VNode {
  const { project, title, text, note, files, dependsOn, holdsBack, holdUp, paneId, workerPaneId } = task;
  const further = task.holdsBackInAll - holdsBack.total;
  return (
    <>
      {title && <h3 dir="auto">{visible(title)}</h3>}
      <TaskActions board={board} task={task} />
      <dl class="sheet">
        <Fact name="State">
          {stateWords(task.state)} for {duration(nowMs.value - task.stateSinceMs)}
          {(paneId || task.trouble) && ", "}
          <Holder task={task} />
        </Fact>
        <Fact name="Last note">{note && <Markdown text={note} />}</Fact>
        <Fact name="Waits for">{task.obstacle && <Obstacle task={task} />}</Fact>
        <Fact name="Held back by">
          {holdUp && <Refs project={project} refs={{ items: [holdUp], total: 1 }} />}
        </Fact>
        <Fact name="Depends on">{dependsOn.total > 0 && <RefList project={project} refs={dependsOn} />}</Fact>
        <Fact name="Holds back">
          {holdsBack.total > 0 && (
            <>
              <RefList project={project} refs={holdsBack} />
              {further > 0 && <span class="fine">and {number(further)} more through them</span>}
            </>
          )}
        </Fact>
        <Fact name="Files">
          {files.length > 0 && <code class="as-typed">{files.map(visibleName).join("\n")}</code>}
        </Fact>
        <Fact name="Last worker">
          {workerPaneId && workerPaneId !== paneId && (paneId || !task.trouble) && (
            <Pane paneId={workerPaneId} />
          )}
        </Fact>
        <Fact name="Project">{project && <bdi>{visibleName(project)}</bdi>}</Fact>
        <Fact name="Added">
          <Time ms={task.addedMs} /> by <Pane paneId={task.leadPaneId} />
        </Fact>
      </dl>
      {text && <Markdown text={text} unfolded />}
    </>
  );
}

function Fact({ name, children }: { name: string; children: ComponentChildren }): VNode | null {
  return children ? (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  ) : null;
}

function RefList({ project, refs: { items, total } }: { project: string; refs: Some<TaskRef> }): VNode {
  return (
    <ul>
      {items.map(({ id, title, state }) => (
        <li key={id}>
          <TaskLink project={project} id={id} /> <bdi>{visibleName(title)}</bdi> <StateTag state={state} />
        </li>
      ))}
      {total > items.length && <li class="fine">and {number(total - items.length)} more</li>}
    </ul>
  );
}
