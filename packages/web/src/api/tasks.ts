import type { Agent, BoardClient } from "@postroom/client";
import { arrayOf } from "@postroom/client/agent/lists";
import { z } from "zod";
import type { WebConf } from "../conf.js";
import type { TaskCalls } from "../protocol/tasks.js";
import { checked, type Handlers, inSession, pageOf } from "./handler.js";
import { addTask, changeTask, findTask } from "./task-changes.js";
import { refOf, TaskGraph } from "./task-graph.js";
import { planOf } from "./task-plan.js";

/** The board clamps it. Its `tasks_max` and `agents_max` bound the lists that are read whole. */
const pageSize = 10_000;
const REACHES_MAX = 20;
const SEARCH_CHARS_MAX = 1024;
const FILES_MAX = 1000;

const text = z.string();
const count = z.int().nonnegative();
const reaches = z.array(z.object({ project: text, group: text, end: count })).max(REACHES_MAX);
const oneTask = inSession.extend({ project: text, id: text });
const byPerson = oneTask.extend({ paneId: text, persona: text, key: text.min(1) });
const search = text.max(SEARCH_CHARS_MAX, `at most ${SEARCH_CHARS_MAX} characters can be looked for`);
const files = z.array(text).max(FILES_MAX, `there are more than ${FILES_MAX}, so name their folders`);
const expected = { expectedStateSinceMs: z.int().positive(), expectedPaneId: text };

export function taskCalls(conf: WebConf): Handlers<BoardClient, TaskCalls> {
  return {
    plan: checked(inSession.extend({ search, skip: count, reaches }), async (board, request) => {
      const { session } = request;
      const [tasks, agents] = await Promise.all([
        arrayOf(board.listTasks({ session, allProjects: true, brief: true, pageSize })),
        agentsOf(board, session),
      ]);
      return planOf(tasks, agents, request, conf.list_items_max);
    }),
    task: checked(oneTask, async (board, { session, project, id }) => {
      const [task, tasks, agents] = await Promise.all([
        findTask(board, { session, project, id }),
        arrayOf(board.listTasks({ session, project, brief: true, pageSize })),
        agentsOf(board, session),
      ]);
      return {
        task: task && new TaskGraph(tasks, agents).wholeOf(task, conf.page_size),
        total: tasks.length,
      };
    }),
    heldTasks: checked(inSession, async (board, { session }) => {
      const request = { session, allProjects: true, states: ["active", "review"], brief: true, pageSize };
      const { items, more } = await pageOf(board.listTasks(request), conf.list_items_max);
      return {
        items: items.map((task) => ({ ...refOf(task), project: task.project, paneId: task.paneId })),
        more,
      };
    }),
    addTask: checked(byPerson.extend({ title: text, text, dependsOn: z.array(text), files }), addTask),
    changeTask: checked(
      byPerson.extend({ ...expected, state: text, toPaneId: text, note: text }),
      changeTask,
    ),
  };
}

async function agentsOf(board: BoardClient, session: string): Promise<Map<string, Agent>> {
  const agents = await arrayOf(board.listAgents({ session, pageSize }));
  return new Map(agents.map((agent) => [agent.paneId, agent]));
}
