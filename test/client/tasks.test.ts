import { expect } from "vitest";
import { Child } from "../support/child.js";
import { range } from "../support/range.js";
import { repoRoot } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { all, boardClient, proxyTo } from "./support.js";

/** The calls of TakeTask that have been answered. */
async function takesOn(server) {
  const answered = (code) => server.metric(`postroom_calls_total{rpc="TakeTask",code="${code}"}`);
  return (await answered("OK")) + (await answered("FAILED_PRECONDITION"));
}

async function startBoard(scope, rows = {}) {
  const server = await startService(scope, "board", rows);
  const board = boardClient(scope, { address: server.address });
  const add = (...tasks) => board.addTasks({ paneId: "lead", tasks });
  const holders = async () =>
    Object.fromEntries((await all(board.listTasks())).map(({ id, paneId }) => [id, paneId]));
  return { server, board, add, holders };
}

test("a plan is added, taken in order, reviewed and listed across pages", async ({ scope }) => {
  const { board, add } = await startBoard(scope, { page_size_default: 1 });
  const added = await add({ id: "a", text: "first", files: ["./src/a.ts"] }, { id: "b", dependsOn: ["a"] });
  expect(added.counts).toMatchObject({ ready: 1, waiting: 1 });

  expect((await board.takeTask({ paneId: "w1" })).task).toMatchObject({ id: "a", text: "first" });
  expect((await board.takeTask({ paneId: "w2" })).task).toBeUndefined();
  await expect(board.claim({ paneId: "w2", files: ["src"] })).rejects.toMatchObject({ reason: "CLAIM_HELD" });
  const { task } = await board.updateTask({ paneId: "w1", id: "a", state: "review" });
  expect(task).toMatchObject({ state: "review", paneId: "lead" });
  await board.updateTask({ paneId: "lead", id: "a", state: "done" });

  expect(await all(board.listTasks())).toMatchObject([
    { id: "a", state: "done", counts: { done: 1, ready: 1 }, nowMs: expect.any(Number) },
    { id: "b", state: "ready" },
  ]);
  expect(await board.countTasks({ project: "other" })).toMatchObject({ done: 0, ready: 0 });
  expect(await board.claim({ paneId: "w2", files: ["src"] })).toMatchObject({ lasting: true });
  expect(await board.release({ paneId: "w2", files: ["src/"] })).toEqual({ released: true });
  await expect(add({ id: "c", depends_on: ["a"] })).rejects.toThrow(/has no "depends_on"/);
});

test("a write whose answer is lost when the board is killed takes effect once", async ({ scope }) => {
  const { server, board, holders } = await startBoard(scope);
  const proxy = await proxyTo(scope, server);
  const cutOff = boardClient(scope, { address: proxy.address });
  async function acrossKill(call, landed) {
    await cutOff.getStats();
    proxy.holdAnswers();
    const answer = call();
    await expect.poll(() => board.countTasks()).toMatchObject(landed);
    proxy.cut();
    await server.restart();
    proxy.mend();
    return answer;
  }

  const plan = { paneId: "lead", tasks: [{ id: "a" }, { id: "b" }] };
  expect((await acrossKill(() => cutOff.addTasks(plan), { ready: 2 })).tasks).toHaveLength(2);
  expect((await acrossKill(() => cutOff.takeTask({ paneId: "w" }), { active: 1 })).task.id).toBe("a");
  expect(await holders()).toEqual({ a: "w", b: "" });
  const finish = { paneId: "w", id: "a", state: "done", note: "built" };
  expect((await acrossKill(() => cutOff.updateTask(finish), { done: 1 })).task.state).toBe("done");
  expect(await all(board.listPosts({ filter: { kind: "task-done" } }))).toHaveLength(1);
});

test("workers finish each task once while the board is killed under them", async ({ scope }) => {
  const { server, board, add } = await startBoard(scope);
  const ids = range(1, 90).map(String);
  await add(...ids.map((id, place) => ({ id, dependsOn: place < 6 ? [] : [ids[place - 6]] })));
  const taken = [];
  let restarts = Promise.resolve();
  async function work(paneId) {
    const worker = boardClient(scope, { address: server.address });
    for (;;) {
      const { task, counts } = await worker.takeTask({ paneId, waitMs: 50 });
      if (counts.done === ids.length) return;
      if (!task) continue;
      if (taken.push(task.id) % 30 === 15) restarts = restarts.then(() => server.restart());
      await worker.updateTask({ paneId, id: task.id, state: "done" });
    }
  }

  await Promise.all(["w1", "w2", "w3", "w4"].map(work));
  await restarts;

  expect(taken.toSorted()).toEqual(ids.toSorted());
  expect(await board.countTasks()).toMatchObject({ done: 90, active: 0 });
});

test.for([{}, { id: "b" }])(
  "a wait for the task %o outlasts a restart and the board's own limit",
  async (which, { scope }) => {
    const { server, board, add } = await startBoard(scope, { inbox_wait_ms_max: 20 });
    await add({ id: "a" }, { id: "b", dependsOn: ["a"] });
    await board.takeTask({ paneId: "w1" });
    const worker = boardClient(scope, { address: server.address, waitForServer: false });
    await worker.getStats();
    const waiting = worker.takeTask({ paneId: "w2", waitMs: Infinity, ...which });

    await server.restart();
    await expect.poll(() => takesOn(server)).toBeGreaterThan(3);
    await board.updateTask({ paneId: "w1", id: "a", state: "done" });

    expect((await waiting).task).toMatchObject({ id: "b", paneId: "w2" });
  },
);

test("a wait for one task is refused when its time is over, and at once if the task is done", async ({
  scope,
}) => {
  const { board, add } = await startBoard(scope);
  await add({ id: "a" });
  await board.takeTask({ paneId: "w1" });
  const take = (waitMs) => board.takeTask({ paneId: "w2", id: "a", waitMs });

  await expect(take(30)).rejects.toMatchObject({ reason: "TASK_NOT_READY", metadata: { cause: "held" } });
  await board.updateTask({ paneId: "w1", id: "a", state: "done" });
  await expect(take(Infinity)).rejects.toMatchObject({ metadata: { cause: "done" } });
});

test.for(["connected", "cut off"])(
  "a wait ends with no task when the pane is handed one while it is %s",
  async (link, { scope }) => {
    const { server, board, add } = await startBoard(scope, { inbox_wait_ms_max: 200 });
    await add({ id: "a" });
    await board.takeTask({ paneId: "w1" });
    const proxy = await proxyTo(scope, server);
    const reviewer = boardClient(scope, { address: proxy.address });
    const waiting = reviewer.takeTask({ paneId: "r", waitMs: Infinity });
    await expect.poll(() => takesOn(server)).toBeGreaterThan(2);

    if (link === "cut off") proxy.cut();
    await board.updateTask({ paneId: "w1", id: "a", state: "review", toPaneId: "r" });
    proxy.mend();

    expect(await waiting).toEqual({ counts: expect.objectContaining({ review: 1 }) });
  },
);

test("a client keeps its task across a restart, and one that has ended or was told not to loses it", async ({
  scope,
}) => {
  const { server, board, add, holders } = await startBoard(scope, {
    claim_ttl_ms: 20_000,
    dead_after_ms: 20_000,
  });
  await add(...["kept", "exited", "closed", "unkept"].map((id) => ({ id })));
  await board.takeTask({ paneId: "keeper", id: "kept" });
  const script = `import { BoardClient } from "postroom";
    await new BoardClient({ address: "${server.address}" }).takeTask({ paneId: "script", id: "exited" });`;
  const child = new Child(scope, process.execPath, ["--input-type=module", "-e", script], { cwd: repoRoot });
  expect(await child.exited, child.stderr).toBe(0);
  const closing = boardClient(scope, { address: server.address });
  await closing.takeTask({ paneId: "closer", id: "closed" });
  await closing.close();
  await board.takeTask({ paneId: "own", id: "unkept", unseenMs: 0 });

  await server.restart();

  await expect
    .poll(holders, { interval: 250 })
    .toEqual({ kept: "keeper", exited: "", closed: "", unkept: "" });
  const events = await all(board.listEvents());
  expect(events.filter(({ taskId }) => taskId === "kept")).toMatchObject([{ kind: "task-active" }]);
});

test("a client stops keeping a pane seen once its task is finished or taken from it", async ({ scope }) => {
  const { server, board, add } = await startBoard(scope);
  await add({ id: "finished" }, { id: "cancelled" }, { id: "kept" });
  for (const id of ["finished", "cancelled", "kept"]) await board.takeTask({ paneId: id, id });
  const seen = async () =>
    Object.fromEntries((await all(board.listAgents())).map(({ paneId, lastSeenMs }) => [paneId, lastSeenMs]));
  async function afterNextLook() {
    const { kept } = await seen();
    await expect.poll(async () => (await seen()).kept, { interval: 250 }).toBeGreaterThan(kept);
    return seen();
  }

  await board.updateTask({ paneId: "finished", id: "finished", state: "done" });
  await boardClient(scope, { address: server.address }).updateTask({
    paneId: "lead",
    id: "cancelled",
    state: "cancelled",
  });
  const { finished } = await seen();
  const { cancelled } = await afterNextLook();

  expect(await afterNextLook()).toMatchObject({ finished, cancelled });
});
