import type { Agent, BoardClient } from "@postroom/client";
import { arrayOf } from "@postroom/client/agent/lists";
import { HELD_STATES } from "@postroom/client/agent/task-states";
import type { WebConf } from "../conf.js";
import { inSession } from "../protocol/common.js";
import type { TaskCalls } from "../protocol/tasks.js";
import { newTask, oneTask, planQuery, taskChange } from "../protocol/tasks.js";
import { checked, type Handlers, pageOf } from "./handler.js";
import { addTask, changeTask, findTask } from "./task-changes.js";
import { refOf, TaskGraph } from "./task-graph.js";
import { planOf } from "./task-plan.js";

/** The board clamps it. Its `tasks_max` and `agents_max` bound the lists that are read whole. */
const pageSize = 10_000;

export function taskCalls(conf: WebConf): Handlers<BoardClient, TaskCalls> {
  return {
    plan: checked(planQuery, async (board, request) => {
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
      const request = { session, allProjects: true, states: HELD_STATES, brief: true, pageSize };
      const { items, more } = await pageOf(board.listTasks(request), conf.list_items_max);
      return {
        items: items.map((task) => ({ ...refOf(task), project: task.project, paneId: task.paneId })),
        more,
      };
    }),
    addTask: checked(newTask, addTask),
    changeTask: checked(taskChange, changeTask),
  };
}

async function agentsOf(board: BoardClient, session: string): Promise<Map<string, Agent>> {
  const agents = await arrayOf(board.listAgents({ session, pageSize }));
  return new Map(agents.map((agent) => [agent.paneId, agent]));
}
