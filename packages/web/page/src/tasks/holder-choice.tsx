import type { VNode } from "preact";
import { useId, useMemo } from "preact/hooks";
import { byName, standingOf } from "../agents/roster.js";
import type { Board } from "../state/board.js";
import { nameOf } from "../state/names.js";
import { visibleName } from "../text/visible.js";
import type { Target } from "./changes.js";
import { projectNamer } from "./project-names.js";

interface Props {
  board: Board;
  task: Target;
  /** A pane id, or "" for the pool. */
  value: string | undefined;
  onChoose(value: string | undefined): void;
}

/** The agents as they were when it opened, so that none moves in a list that is being chosen from. */
export function HolderChoice({ board, task, value, onChoose }: Props): VNode {
  const id = useId();
  const groups = useMemo(() => {
    const agents = board.agents
      .peek()
      .filter(({ state, paneId }) => paneId !== task.paneId && (state !== "left" || paneId === value))
      .sort((a, b) => byName(nameOf(a.paneId), nameOf(b.paneId)));
    // A script reports no project, so it may well work in this one.
    const rank = (project: string): number => (project === task.project ? 0 : project === "" ? 1 : 2);
    return [...Map.groupBy(agents, ({ project }) => project)].sort(
      ([a], [b]) => rank(a) - rank(b) || byName(a, b),
    );
  }, []);
  const nameProject = projectNamer([task.project, ...groups.map(([project]) => project)]);
  const [chosenIn] = groups.find(([, agents]) => agents.some(({ paneId }) => paneId === value)) ?? [];
  return (
    <div class="field">
      <label for={id}>Hand it to</label>
      <select
        id={id}
        required
        value={value === undefined ? "" : `=${value}`}
        onChange={({ currentTarget: { value } }) => onChoose(value ? value.slice(1) : undefined)}
      >
        <option value="">Choose…</option>
        {task.state !== "ready" && <option value="=">The pool, for any worker</option>}
        {groups.map(([project, agents]) => (
          <optgroup
            key={project}
            label={project || groups.length > 1 ? visibleName(nameProject(project)) : "Agents"}
          >
            {agents.map((agent) => (
              <option key={agent.paneId} value={`=${agent.paneId}`}>
                {visibleName(nameOf(agent.paneId))} ({standingOf(agent)})
              </option>
            ))}
          </optgroup>
        ))}
      </select>
      {value && chosenIn && chosenIn !== task.project && (
        <p class="task-notice warm" role="alert">
          <bdi>{visibleName(nameOf(value))}</bdi> works in another project,{" "}
          <bdi>{visibleName(nameProject(chosenIn))}</bdi>, so it may not have this task's files.
        </p>
      )}
      {groups.length === 0 && <small>No other agent is on the board.</small>}
      {board.fleet.peek()?.cut && <small>There may be more agents than this page lists.</small>}
    </div>
  );
}
