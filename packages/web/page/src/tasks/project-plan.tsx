import type { GroupCounts, GroupRows, ProjectPlan, TaskGroup, TaskRow } from "@postroom/web/protocol/tasks";
import type { VNode } from "preact";
import { nowMs } from "../state/clock.js";
import { route } from "../state/route.js";
import { duration, number } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Link } from "../ui/link.js";
import { Holder, Obstacle, placeOfTask, Refs } from "./task-parts.js";
import { GROUP_TITLES, idsOf } from "./words.js";

const [ROWS_UNFOLDED, ROWS_STEP] = [20, 100];
const BAR = ["done", "review", "active", "failed", "needed", "ready", "waiting"] as const;
const TALLY = ["failed", "review", "active", "ready", "waiting"] as const;

interface Props {
  plan: ProjectPlan;
  name: string;
  onReach(group: TaskGroup, end: number): void;
}

export function Project({ plan: { project, counts, groups }, name, onReach }: Props): VNode {
  return (
    <div class="project">
      <h3 title={visibleName(project)}>
        <bdi>{visibleName(name)}</bdi>
      </h3>
      <Progress counts={counts} />
      {groups.map((rows) => (
        <Group key={rows.group} rows={rows} onReach={(end) => onReach(rows.group, end)} />
      ))}
    </div>
  );
}

/** A cancelled task that nothing needs is no longer part of the work. */
function Progress({ counts }: { counts: GroupCounts }): VNode {
  const total = BAR.reduce((sum, group) => sum + counts[group], 0);
  const parts = [
    total > 0 && `${number(counts.done)} of ${number(total)} done`,
    ...TALLY.map(
      (group) => counts[group] > 0 && `${number(counts[group])} ${GROUP_TITLES[group].toLowerCase()}`,
    ),
    counts.needed > 0 && `${number(counts.needed)} cancelled but needed`,
    counts.cancelled > 0 && `${number(counts.cancelled)} cancelled`,
  ];
  return (
    <>
      <div class="progress" aria-hidden="true">
        {BAR.map(
          (group) => counts[group] > 0 && <i key={group} class={group} style={{ flexGrow: counts[group] }} />,
        )}
      </div>
      <p class="fine tally">
        {parts.flatMap((part) => (part ? part.replaceAll(" ", "\u00a0") : [])).join(" · ")}
      </p>
    </>
  );
}

function Group({ rows, onReach }: { rows: GroupRows; onReach(end: number): void }): VNode {
  const { group, items, skipped, total } = rows;
  const end = skipped + items.length;
  return (
    <div class="task-group" data-group={group}>
      <h4>
        <button
          type="button"
          class="group"
          aria-expanded={end > 0}
          onClick={() => onReach(end > 0 ? 0 : ROWS_UNFOLDED)}
        >
          {GROUP_TITLES[group]} <span>{number(total)}</span>
        </button>
      </h4>
      {skipped > 0 && (
        <button
          type="button"
          class="text-button"
          onClick={() => onReach(Math.max(items.length, end - ROWS_STEP))}
        >
          Show earlier, of {number(skipped)} left out
        </button>
      )}
      <ul>
        {items.map((task) => (
          <Row key={task.id} task={task} />
        ))}
      </ul>
      {end > 0 && end < total && (
        <button type="button" class="text-button" onClick={() => onReach(end + ROWS_STEP)}>
          Show more of {number(total - end)}
        </button>
      )}
    </div>
  );
}

function Row({ task }: { task: TaskRow }): VNode {
  const { project, id, title, state, note, waitsFor, holdUp, obstacle, holdsBack } = task;
  const current = route.value.task === id && route.value.project === project;
  return (
    <li class="task">
      <Link to={placeOfTask(project, id)} class="task-name" current={current}>
        <code>
          <bdi>{visibleName(id)}</bdi>
        </code>{" "}
        <bdi>{visibleName(title)}</bdi>
      </Link>
      <span class="age" title="In this state for">
        {duration(nowMs.value - task.stateSinceMs)}
      </span>
      <div class="task-facts">
        <Holder task={task} />
        {(waitsFor.total > 0 || obstacle) && (
          <span>
            waits for <Refs project={project} refs={waitsFor} />
            <Obstacle task={task} />
          </span>
        )}
        {holdUp && (
          <span>
            held back by <Refs project={project} refs={{ items: [holdUp], total: 1 }} />
          </span>
        )}
        {holdsBack.total > 0 && <span>holds back {idsOf(holdsBack.items, holdsBack.total)}</span>}
        {note && (state === "failed" || task.withPerson) && (
          <bdi class="task-note">{visibleName(note.replace(/\s+/g, " "))}</bdi>
        )}
      </div>
    </li>
  );
}
