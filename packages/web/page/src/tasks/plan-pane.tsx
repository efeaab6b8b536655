import type { Plan, Reach } from "@postroom/web/protocol/tasks";
import type { VNode } from "preact";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { go, route } from "../state/route.js";
import { storedSignal } from "../state/stored.js";
import { pauseByTotal, usePolled } from "../state/use-polled.js";
import { counted, number, sentence } from "../text/format.js";
import { Icon } from "../ui/icon.js";
import { Link } from "../ui/link.js";
import { Alert, Empty } from "../ui/notice.js";
import { SearchBox } from "../ui/search-box.js";
import { beginTask, draftIn, OpenDraft, projectsOf } from "./add-dialog.js";
import { changes } from "./changes.js";
import { projectNamer } from "./project-names.js";
import { Project } from "./project-plan.js";
import { useStill } from "./use-still.js";

const REACHES_MAX = 8;
const NONE: readonly never[] = [];

/** The groups that were last folded or unfolded, each in its session and search. */
const reached = storedSignal<readonly (Reach & { list: string })[]>("sessionStorage", "task-reaches", []);

export function PlanPane({ board }: { board: Board }): VNode {
  const { session } = board;
  const { q: search, project, task } = route.value;
  const skip = Number(/^\d{1,9}$/.exec(route.value.skip) ?? 0);
  const list = JSON.stringify([session, search]);
  const reaches = reached.value.filter((reach) => reach.list === list);
  const question = JSON.stringify([list, skip, reaches]);
  const polled = usePolled(
    question,
    (signal) => call("plan", { session, search, skip, reaches }, signal),
    pauseByTotal,
  );
  const { problem } = polled;
  // A change that has been made leaves the list of those begun, and a new task is opened.
  useEffect(polled.refresh, [changes.all.value.length, task]);
  const body = useRef<HTMLDivElement>(null);
  const plan = useStill(body, question, polled.value);
  useEffect(() => body.current?.scrollTo(0, 0), [search, skip]);
  const isListed = plan?.projects.items.some(
    (own) => own.project === project && own.groups.some(({ items }) => items.some(({ id }) => id === task)),
  );
  useEffect(() => showOpenRow(body.current), [project, task, isListed]);
  const names = plan?.names ?? NONE;
  const nameProject = useMemo(() => projectNamer(names), [names]);

  const reach = (next: Reach): void => {
    const isOther = (old: (typeof reaches)[number]): boolean =>
      old.list !== list || old.project !== next.project || old.group !== next.group;
    reached.value = [...reached.value.filter(isOther), { ...next, list }].slice(-REACHES_MAX);
  };
  const add = (): void => {
    const [only = "", another] = projectsOf(board, names);
    beginTask(session, task ? project : another === undefined ? only : undefined);
  };

  return (
    <>
      <section class="pane plan" aria-labelledby="plan-title">
        <div class="pane-head">
          <h2 id="plan-title">Tasks</h2>
          {plan && <span class="count">{number(plan.total)}</span>}
          <SearchBox
            label="Search tasks"
            value={search}
            onSearch={(q) => go({ ...route.peek(), q, skip: "" }, search ? "replace" : "push")}
          />
          {board.mayWrite.value && plan && (
            <button type="button" class="button" onClick={add}>
              <Icon name="plus" />
              {draftIn(session)?.open === false ? "Your draft" : "Add a task"}
            </button>
          )}
        </div>
        <div class="pane-body" ref={body} aria-busy={!polled.value && !problem}>
          {plan && search && plan.matches > 0 && (
            <p class="fine">
              {number(plan.matches)} of {counted(plan.total, "task")}{" "}
              {plan.matches === 1 ? "matches" : "match"}.
            </p>
          )}
          {plan?.projects.items.map((own) => (
            <Project
              key={own.project}
              plan={own}
              name={nameProject(own.project)}
              onReach={(group, end) => reach({ project: own.project, group, end })}
            />
          ))}
          {plan && <Pager projects={plan.projects} />}
          {plan?.matches === 0 && !problem && (
            <Nothing searched={plan.total > 0} mayWrite={board.mayWrite.value} />
          )}
        </div>
        {problem && (
          <Alert>
            The plan cannot be read{plan && ", so this may be out of date"}. {sentence(problem.message)}
          </Alert>
        )}
      </section>
      <OpenDraft board={board} names={names} />
    </>
  );
}

/** A row that is in view, as one that was clicked is, stays where it is. */
function showOpenRow(list: HTMLElement | null): void {
  const row = list?.querySelector(".task-name[aria-current]");
  if (!list || !row) return;
  const [inner, outer] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
  if (inner.bottom <= outer.top || inner.top >= outer.bottom)
    list.scrollBy(0, inner.top - outer.top - outer.height / 3);
}

function Pager({ projects: { items, total, skipped, pageSize } }: Pick<Plan, "projects">): VNode | null {
  if (items.length === total) return null;
  const end = skipped + items.length;
  const page = (skip: number, label: string): VNode => (
    <Link to={{ ...route.value, skip: skip > 0 ? String(skip) : "" }}>{label}</Link>
  );
  return (
    <p class="fine project-pages">
      Projects {number(skipped + 1)} to {number(end)} of {number(total)}. Those that call for a look come
      first.
      {skipped > 0 && page(skipped - pageSize, "Previous projects")}
      {end < total && page(end, "Next projects")}
    </p>
  );
}

function Nothing({ searched, mayWrite }: { searched: boolean; mayWrite: boolean }): VNode {
  return searched ? (
    <Empty icon="search" title="No task matches">
      <p>The search covers every task's id, title, project and holder.</p>
    </Empty>
  ) : (
    <Empty icon="tray" title="No tasks yet">
      <p>
        Ask an agent to put its plan on the board, or run <code>postroom board tasks add</code>
        {mayWrite && ", or add a task here"}. Workers take the tasks as they become ready.
      </p>
    </Empty>
  );
}
