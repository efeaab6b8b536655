// What tasks cost, through the typed client, on one board with the shipped conf. JetStream is one broker that flushes
// every write. Each task has one file and a thread, and is added in a plan of 1,000. Taking and finishing one is two
// calls, as is the pair of posts beside it. Start-up runs until the ready tasks are listed, which loads the session.

import { setTimeout as delay } from "node:timers/promises";
import { all } from "../../client/support.js";
import { startNats } from "../../support/nats-server.js";
import { range } from "../../support/range.js";
import { compare, cpuMicros, drive, elapsedMs, expect, firstPage, median } from "../measure.js";
import { postOf, startBoard } from "./board.js";
import { compareSizes } from "./growth.js";

const SIZE = 1000;
const WORKERS = 20;
const TAKES = 100;
/** Bounds a round, so that a take which has become slow is reported and does not hold up the run. */
const TAKE_SECONDS_MAX = 4;
const LEAD = { paneId: "lead" };

const STORES = {
  embedded: () => ({}),
  JetStream: async (scope) => ({ store: "jetstream", nats_url: (await startNats(scope)).url }),
};

const workerOf = (n) => ({ paneId: `worker-${n % WORKERS}` });
const taskOf = (n, fields) => ({ id: `t${n}`, title: `Part ${n}`, files: [`src/part-${n}.ts`], ...fields });

/** Each gives task `n` of `size`. */
const SHAPES = {
  "all ready": (n) => taskOf(n),
  "in 20 chains": (n) => taskOf(n, { dependsOn: n < WORKERS ? [] : [`t${n - WORKERS}`] }),
  "on held files": (n, size) => taskOf(n, n < size - WORKERS && { files: [`held/part-${n}.ts`] }),
};

const planOf = (shape, size) => range(0, size - 1).map((n) => SHAPES[shape](n, size));

/** A board that knows 20 workers, on which another pane holds the folder "held". */
async function boardWith(scope, store, tasks) {
  const { service, board } = await startBoard(scope, await STORES[store](scope));
  await board.claim({ paneId: "holder", files: ["held"] });
  for (const n of range(1, WORKERS)) await board.takeTask(workerOf(n));
  for (let from = 0; from < tasks.length; from += SIZE)
    await board.addTasks({ ...LEAD, tasks: tasks.slice(from, from + SIZE) });
  return { service, board };
}

/** Takes a task and leaves it in `state`. Gives the time of the take. */
async function takeMs(board, pane, state) {
  const startedMs = performance.now();
  const { task } = await board.takeTask(pane);
  const ms = performance.now() - startedMs;
  await board.updateTask({ ...pane, id: task.id, state });
  return ms;
}

/** Each task is given back, so the board keeps its size and its shape. */
async function takeProbe(board) {
  const medianMs = async () => {
    const times = [];
    const take = async (n) => times.push(await takeMs(board, workerOf(n), "ready"));
    await drive({ inFlight: 1, count: TAKES, seconds: TAKE_SECONDS_MAX }, take);
    return median(times);
  };
  await medianMs();
  return { "TakeTask, ms": medianMs };
}

function otherProbes({ service, board }, calls) {
  const oneMs = async (work, count = calls) => (await drive({ inFlight: 1, count, seconds: 1 }, work)).p50Ms;
  const listReady = async () =>
    expect("the ready tasks", (await all(board.listTasks({ states: ["ready"] }))).length, WORKERS);
  const reportEdit = async () => {
    const { obstacles } = await board.report({
      event: "look",
      conversation: "c",
      edits: [{ path: "held/a" }],
    });
    expect("the obstacles", obstacles.length, 1);
  };
  let plans = 0;
  const addTask = () => board.addTasks({ ...LEAD, project: `other-${plans++}`, tasks: [taskOf(0)] });
  return {
    "ListTasks, the first 20, ms": () => oneMs(() => firstPage((request) => board.listTasks(request))),
    "ListTasks, the 20 ready, ms": () => oneMs(listReady),
    "ListNeeds, ms": () => oneMs(() => all(board.listNeeds())),
    "Report of an edit, ms": () => oneMs(reportEdit),
    "AddTasks of one, ms": () => oneMs(addTask, 20),
    "start-up and a first list, ms": async () => {
      await service.child.kill("SIGTERM");
      return elapsedMs(() => service.start().then(listReady));
    },
  };
}

export const taskGrowths = Object.keys(STORES).flatMap((store) =>
  Object.keys(SHAPES).map((shape) => ({
    title: `tasks: ${shape}, ${store}`,
    run: (scope, plan) =>
      compareSizes(
        scope,
        plan,
        `tasks ${shape}, ${store}`,
        SIZE / plan.growthDivisor,
        async (_, size, calls) => {
          const filled = await boardWith(scope, store, planOf(shape, size));
          return {
            ...(await takeProbe(filled.board)),
            ...(shape === "in 20 chains" && otherProbes(filled, calls)),
          };
        },
      ),
  })),
);

/** Every round has a session of its own. */
async function speeds(scope, { rounds, calls, growthDivisor }, store) {
  const { board } = await boardWith(scope, store, []);
  let sessions = 0;
  const withPlan = async (size) => {
    const plan = { ...LEAD, session: `round-${sessions++}`, tasks: planOf("all ready", size) };
    await board.register({ ...LEAD, session: plan.session });
    return { session: plan.session, addMs: await elapsedMs(() => board.addTasks(plan)) };
  };
  const finishesPerSecond = async () => {
    const { session } = await withPlan(calls);
    const work = async (n) => {
      for (const _ of range(1, calls / WORKERS)) await takeMs(board, { session, ...workerOf(n) }, "done");
    };
    const ms = await elapsedMs(() => Promise.all(range(1, WORKERS).map(work)));
    expect("the done tasks", (await board.countTasks({ session })).done, calls);
    return calls / (ms / 1000);
  };
  let posts = 0;
  const post = () => board.post(postOf(posts++));
  const pairsPerSecond = async () =>
    (await drive({ inFlight: WORKERS, count: calls }, () => post().then(post))).perSecond;
  const size = SIZE / growthDivisor;
  const count = size.toLocaleString("en");
  return [
    await compare(
      rounds,
      { figure: "tasks taken and finished a second", against: "pairs of posts" },
      pairsPerSecond,
      finishesPerSecond,
    ),
    await compare(
      rounds,
      { figure: `adding a plan of ${count}, ms`, against: `${count} posts at once` },
      () => elapsedMs(() => drive({ inFlight: size, count: size }, post)),
      async () => (await withPlan(size)).addMs,
    ),
  ];
}

/** No task can be had, so each look for one to offer goes through them all. */
async function idleCost(scope, { rounds, seconds, growthDivisor }, store) {
  const size = (10 * SIZE) / growthDivisor;
  const percentWith = async (tasks) => {
    const { service } = await boardWith(scope, store, tasks);
    return async () => {
      const before = cpuMicros(service.child);
      await delay(seconds * 1000);
      return (cpuMicros(service.child) - before) / seconds / 10_000;
    };
  };
  return compare(
    rounds,
    { figure: `idle beside ${size.toLocaleString("en")} on held files, % of a core`, against: "no tasks" },
    await percentWith([]),
    await percentWith(planOf("on held files", size + WORKERS).slice(0, size)),
  );
}

export const taskCosts = Object.keys(STORES).map((store) => ({
  title: `tasks: 20 workers, ${store}`,
  run: async (scope, plan) => [...(await speeds(scope, plan, store)), await idleCost(scope, plan, store)],
}));
