import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import { pagePosition, pageSize, pageToken } from "@postroom/server/paging";
import type { Handlers } from "@postroom/server/rpc/handlers";
import { isRefusal } from "@postroom/shared/refusal";
import type { BoardConf } from "../conf.js";
import { WORK } from "../model/concerns.js";
import { Quota } from "../model/quota.js";
import { type TakeCommand, taskFor } from "../model/work/taking.js";
import { TASK_STATES, type Task } from "../model/work/task.js";
import type { Tasks } from "../model/work/tasks.js";
import { WorkView } from "../model/work/work-view.js";
import { checkFields, sessionName } from "../session/commands.js";
import type { Receipt, Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { addCommand, normalId, stateIn, takeCommand, updateCommand } from "../session/task-commands.js";
import { decidedFor } from "./decisions.js";
import { needs, readFromRecord, synced, syncedToWrite } from "./session-calls.js";
import type { WaitingCalls } from "./waiting-calls.js";
import { taskBytes, type WireTask, wireTask } from "./work-wire.js";

type TaskReply = Pick<Init<typeof wire.TakeTaskResponseSchema>, "task" | "counts">;

export function taskHandlers(
  conf: BoardConf,
  sessions: Sessions,
  waits: WaitingCalls,
): Pick<Handlers<typeof wire.BoardService>, "addTasks" | "takeTask" | "updateTask" | "listTasks"> {
  return {
    addTasks: {
      access: needs("write"),
      handle(request) {
        const command = addCommand(conf, request, sessions.valueBytesMax);
        return syncedToWrite(sessions, request, async (session) => {
          await decidedFor(conf, session, request.paneId, command);
          const view = new WorkView(session.board);
          const { page } = pageOf(
            view,
            view.tasks.inSet(command.key),
            new Quota(conf.page_size_max, conf.page_bytes_max),
            true,
          );
          return { tasks: page, counts: view.tasks.counts(request.project) };
        });
      },
    },
    takeTask: {
      access: needs("write"),
      waits: true,
      handle(request, { signal }) {
        const command = takeCommand(conf, request);
        const waitMs = Math.min(request.waitMs, conf.inbox_wait_ms_max);
        return sessions.useToWrite(sessionName(request.session), async (session) => {
          const receipt = await takeWithin(conf, waits, session, command, waitMs, signal);
          return replyOf(session, request.project, receipt, false);
        });
      },
    },
    updateTask: {
      access: needs("write"),
      handle(request) {
        const command = updateCommand(conf, request);
        return synced(sessions, request, async (session) =>
          replyOf(session, request.project, await decidedFor(conf, session, request.paneId, command), true),
        );
      },
    },
    listTasks: {
      access: needs("look"),
      handle(request, call) {
        checkFields(conf, { project: request.project, pane_id: request.paneId });
        return readFromRecord(sessions, request, call, (session) => {
          if (request.paneId !== "" && call.grant.allows("write")) session.see(request.paneId);
          return tasksPage(conf, session, request);
        });
      },
    },
  };
}

/** Asks again each time that a task can be had, since a rival may take it first. */
async function takeWithin(
  conf: BoardConf,
  waits: WaitingCalls,
  session: Session,
  command: TakeCommand,
  waitMs: number,
  signal: AbortSignal,
): Promise<Receipt> {
  const { paneId, id } = command;
  const endMs = performance.now() + waitMs;
  const heldCount = (): number => session.board.tasks.claims.of(paneId).size;
  const now = (): TakeCommand => ({ ...command, atMs: Date.now() });
  for (let heldAtFirst: number | undefined; ; ) {
    await session.sync();
    signal.throwIfAborted();
    heldAtFirst ??= heldCount();
    const wasHanded = (): boolean => id === "" && heldCount() > (heldAtFirst ?? 0);
    const isLast = performance.now() >= endMs || wasHanded();
    try {
      const receipt = await decidedFor(conf, session, paneId, now());
      if (receipt.task || isLast) return receipt;
    } catch (error) {
      if (isLast || !isRefusal(error, "TASK_NOT_READY") || error.metadata.cause === "done") throw error;
    }
    // A claim on a task's files may run out with no news, so the wait looks again now and then.
    const leftMs = (): number =>
      wasHanded() || taskFor(new WorkView(session.board), now()) ? 0 : conf.upkeep_ms;
    await waits.wait(session, {
      paneId,
      waitMs: endMs - performance.now(),
      signal,
      concern: WORK,
      isSeen: true,
      leftMs,
    });
  }
}

function replyOf({ board }: Session, project: string, { task }: Receipt, brief: boolean): TaskReply {
  const shown = task && wireTask(new WorkView(board), task.task, { brief, status: task.status });
  return { task: shown, counts: board.tasks.counts(project) };
}

function tasksPage(
  conf: BoardConf,
  { name, board }: Session,
  request: wire.ListTasksRequest,
): Init<typeof wire.ListTasksResponseSchema> {
  const list = `tasks ${name}`;
  const project = request.allProjects ? undefined : request.project;
  const states = new Set(request.states.map((state) => stateIn(TASK_STATES, state, "states")));
  const ids = new Set(request.ids.map(normalId));
  const isWanted = (task: Task): boolean =>
    (ids.size === 0 || ids.has(task.id)) && (states.size === 0 || states.has(board.tasks.stateOf(task)));
  const [number = 0, place = 0] = pagePosition(list, request.pageToken)?.split(" ").map(Number) ?? [];
  const quota = new Quota(pageSize(request.pageSize, conf), conf.page_bytes_max);
  const tasks = tasksFrom(board.tasks, project, number, place, isWanted);
  const { page, next } = pageOf(new WorkView(board), tasks, quota, request.brief);
  return {
    tasks: page,
    nextPageToken: next ? pageToken(list, `${next.set.number} ${next.place}`) : "",
    nowMs: BigInt(Date.now()),
    counts: board.tasks.counts(project),
  };
}

/** From a place in a set on. */
function* tasksFrom(
  tasks: Tasks,
  project: string | undefined,
  number: number,
  place: number,
  isWanted: (task: Task) => boolean,
): Generator<Task> {
  for (const set of tasks.sets()) {
    if (set.number < number || set.project !== (project ?? set.project)) continue;
    for (const task of tasks.inSet(set.key).slice(set.number === number ? place : 0))
      if (isWanted(task)) yield task;
  }
}

/** The tasks that fit, and the first that does not. */
function pageOf(
  view: WorkView,
  tasks: Iterable<Task>,
  quota: Quota,
  brief: boolean,
): { page: WireTask[]; next?: Task } {
  const page: WireTask[] = [];
  for (const task of tasks) {
    const shown = wireTask(view, task, { brief });
    if (!quota.take(taskBytes(shown))) return { page, next: task };
    page.push(shown);
  }
  return { page };
}
