import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { nameOf } from "../state/names.js";
import { go, route } from "../state/route.js";
import { counted, duration } from "../text/format.js";
import { visible, visibleName } from "../text/visible.js";
import { IconButton } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Avatar, Name } from "../ui/name.js";
import { Claims, heldWords, shownClaims, useHeldTasks } from "./holdings.js";
import { standingOf } from "./roster.js";

const CLAIMS_SHOWN = 50;
const TASKS_SHOWN = 10;

/** Heads an agent's timeline. */
export function AgentSummary({ board, paneId }: { board: Board; paneId: string }): VNode {
  const agent = board.agentOf.value.get(paneId);
  const name = nameOf(paneId);
  const claims = board.fleet.value?.claims.filter((claim) => claim.paneId === paneId) ?? [];
  const tasks = useHeldTasks(board.session).tasksOf.get(paneId) ?? [];
  return (
    <div class="summary">
      <Avatar id={paneId} name={name} />
      <h3>
        <Name>{name}</Name>
        {!name.includes(paneId) && (
          <code>
            <Name>{paneId}</Name>
          </code>
        )}
      </h3>
      <IconButton icon="close" label="Show every agent" onClick={() => go({ ...route.value, agent: "" })} />
      {agent && (
        <p class="standing">
          <span class={`dot ${standingOf(agent)}`} />
          {[
            standingOf(agent),
            `seen ${duration(nowMs.value - agent.lastSeenMs)} ago`,
            agent.unread > 0 ? `${counted(agent.unread, "post")} in its inbox` : "inbox empty",
            ...(agent.project ? [`in ${visibleName(agent.project)}`] : []),
          ].join(" · ")}
        </p>
      )}
      {agent?.note && <p dir="auto">{visible(agent.note)}</p>}
      {tasks.slice(0, TASKS_SHOWN).map((task) => (
        <p key={`${task.project} ${task.id}`}>
          <Link to={{ view: "tasks", project: task.project, task: task.id }} class="task-link">
            <bdi>{heldWords(task)}</bdi>
          </Link>
        </p>
      ))}
      {tasks.length > TASKS_SHOWN && (
        <p>
          <Link to={{ view: "tasks", q: paneId }} class="task-link">
            and {counted(tasks.length - TASKS_SHOWN, "more task")}
          </Link>
        </p>
      )}
      <Claims {...shownClaims(claims, CLAIMS_SHOWN, nowMs.value)} />
    </div>
  );
}
