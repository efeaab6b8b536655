import { BoardService } from "@postroom/contracts/board";
import { stockClient } from "../support/stock-client.js";
import { startFleet } from "./fleet.js";

/** Shorthands for the tasks and claims of one project, through a stock client that adds no keys and never retries. */
export function planOn(scope, fleet, project = "shop") {
  const stock = stockClient(scope, BoardService, fleet.service.address);
  const list = async (request) => (await stock.listTasks({ project, pageSize: 1000, ...request })).tasks;
  return {
    ...fleet,
    stock,
    list,
    add: (tasks, more) =>
      stock.addTasks({
        project,
        paneId: "lead",
        tasks: tasks.map((task) => (task.id === undefined ? { id: task } : task)),
        ...more,
      }),
    take: async (paneId, more) => (await stock.takeTask({ project, paneId, ...more })).task,
    update: async (paneId, id, state, more) =>
      (await stock.updateTask({ project, paneId, id, state, ...more })).task,
    states: async (request) =>
      (await list(request)).map(({ id, state, paneId }) => `${id} ${state} ${paneId}`.trim()),
    claim: async (paneId, files, more) => (await stock.claim({ project, paneId, files, ...more })).claim,
    release: async (paneId, more) => (await stock.release({ project, paneId, ...more })).released,
    thread: async ({ threadId }) =>
      (await stock.getThread({ key: threadId })).thread.replies.map(({ text }) => text),
  };
}

export async function startPlan(scope, store, rows) {
  return planOn(scope, await startFleet(scope, store, rows));
}

/** The message of a call's refusal. */
export const refusalOf = (call) =>
  call.then(
    () => "no refusal",
    ({ message }) => message,
  );
