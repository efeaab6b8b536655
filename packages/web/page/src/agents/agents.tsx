import type { Agent } from "@postroom/web/protocol/stream";
import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { nameOf } from "../state/names.js";
import { projectNamer } from "../tasks/project-names.js";
import { counted, number } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Activity } from "./activity.js";
import { AgentRow } from "./agent-row.js";
import { useHeldTasks } from "./holdings.js";
import { byName, byProject, STANDINGS, standingOf } from "./roster.js";
import { useOnShow } from "./use-on-show.js";

const PROJECTS_STEP = 12;
const ROWS_STEP = 60;
/** The first rows of a state, in one of several projects. */
const ROWS_AMONG = 12;

export function Agents({ board }: { board: Board }): VNode {
  const pane = useRef<HTMLElement>(null);
  const onShow = useOnShow(pane);
  const count = useComputed(() => number(board.agents.value.length));
  return (
    <section class="pane agents" aria-labelledby="agents-title" ref={pane}>
      <div class="pane-head">
        <h2 id="agents-title">Agents</h2>
        <span class="count">{count}</span>
      </div>
      <div class="pane-body">
        <Activity board={board} />
        {onShow && <Roster board={board} />}
      </div>
    </section>
  );
}

function Roster({ board }: { board: Board }): VNode {
  const [size, setSize] = useState(PROJECTS_STEP);
  const { tasksOf, cut } = useHeldTasks(board.session);
  const claimsOf = Map.groupBy(board.fleet.value?.claims ?? [], ({ paneId }) => paneId);
  const projects = byProject(board.agents.value, tasksOf);
  const nameProject = projectNamer(projects.map(([project]) => project));
  const several = projects.length > 1;
  const rowOf = (agent: Agent): VNode => (
    <AgentRow
      key={agent.paneId}
      agent={agent}
      claims={claimsOf.get(agent.paneId)}
      tasks={tasksOf.get(agent.paneId)}
    />
  );
  return (
    <>
      {projects.slice(0, size).map(([project, agents]) => {
        const byStanding = Map.groupBy(agents, standingOf);
        return (
          <div key={project} class="roster">
            {several && (
              <h3 class="roster-project" title={visibleName(project)}>
                <bdi>{visibleName(nameProject(project))}</bdi>{" "}
                <span class="count">{number(agents.length)}</span>
              </h3>
            )}
            {Object.entries(STANDINGS).map(([standing, title]) => {
              const own = byStanding.get(standing);
              return (
                own && <Group key={standing} title={title} agents={own} several={several} rowOf={rowOf} />
              );
            })}
          </div>
        );
      })}
      {projects.length > size && (
        <button type="button" class="text-button" onClick={() => setSize(size + PROJECTS_STEP)}>
          Show more of {counted(projects.length - size, "project")}
        </button>
      )}
      {(board.fleet.value?.cut || cut) && (
        <p class="fine">There are more agents, claims or held tasks than this page lists.</p>
      )}
    </>
  );
}

interface GroupProps {
  title: string;
  agents: readonly Agent[];
  /** It is under the heading of a project. */
  several: boolean;
  rowOf(agent: Agent): VNode;
}

function Group({ title, agents, several, rowOf }: GroupProps): VNode {
  const [added, setAdded] = useState(0);
  const size = (several ? ROWS_AMONG : ROWS_STEP) + added;
  const Heading = several ? "h4" : "h3";
  return (
    <>
      <Heading class="group">
        {title} <span>{number(agents.length)}</span>
      </Heading>
      <ul>
        {agents
          .toSorted((a, b) => byName(nameOf(a.paneId), nameOf(b.paneId)))
          .slice(0, size)
          .map(rowOf)}
      </ul>
      {agents.length > size && (
        <button type="button" class="text-button" onClick={() => setAdded(added + ROWS_STEP)}>
          Show more of {number(agents.length - size)}
        </button>
      )}
    </>
  );
}
