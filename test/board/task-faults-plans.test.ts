import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { DURABLE_STORES } from "./support.js";
import { isEntry, killAt, listed, persist, startReplicas } from "./task-faults-replicas.js";

/** Its entries are more than two of a broker's largest batches. */
const TASKS = 2500;
const PLAN = {
  paneId: "lead",
  idempotencyKey: "the plan",
  tasks: range(1, TASKS).map((n) => ({
    id: `t${n}`,
    title: `Part ${n}`,
    dependsOn: n > 1 ? [`t${n >> 1}`] : [],
  })),
};

const taskCount = async ({ client }) => {
  const { counts } = await client.listTasks({ pageSize: 1 });
  return counts.ready + counts.waiting;
};

async function expectWholePlan(replica) {
  const tasks = await listed(replica, "listTasks", "tasks");
  const roots = (await replica.posts()).filter(({ kind }) => kind === "task");
  const events = await listed(replica, "listEvents", "events");
  expect(tasks.map(({ id }) => id)).toEqual(PLAN.tasks.map(({ id }) => id));
  expect(roots.map(({ threadId }) => threadId)).toEqual(tasks.map(({ threadId }) => threadId));
  expect(events.filter(({ kind }) => kind === "tasks-added")).toMatchObject([{ text: `${TASKS}` }]);
}

test.for([0, 1, 2, 700, 1500, TASKS + 1])(
  "a plan whose replica is killed after %i of its entries is there whole or not at all, and a retry completes it",
  async (entries, { scope }) => {
    const [doomed, other] = await startReplicas(scope, "jetstream");
    await doomed.post({ text: "before the plan" });
    let sent = 0;
    const killed = killAt(doomed, (frame) => isEntry(frame) && sent++ === entries);

    await expect(doomed.client.addTasks(PLAN)).rejects.toMatchObject({ code: 14 });
    await killed;

    expect(await taskCount(other)).toBeOneOf(entries === 0 ? [0] : entries < 1500 ? [0, TASKS] : [TASKS]);
    await Promise.all([persist([other], 0, "addTasks", PLAN), doomed.service.start()]);
    for (const replica of [other, doomed]) await expectWholePlan(replica);
  },
);

test("a plan is added whole while a rival keeps writing, and is never seen in part", async ({ scope }) => {
  const [adder, rival] = await startReplicas(scope, "jetstream");
  await adder.post({ text: "before the plan" });
  const counts = new Set([await taskCount(rival)]);
  let [isAdded, posted] = [false, 0];
  const keepWriting = async () => {
    while (!isAdded) await rival.post({ text: `${++posted}`, kind: "note" });
  };
  const keepLooking = async () => {
    while (!isAdded) counts.add(await taskCount(rival));
  };
  const add = () => adder.client.addTasks(PLAN).finally(() => (isAdded = true));

  await Promise.all([keepWriting(), keepWriting(), keepLooking(), add()]);

  expect(counts.add(await taskCount(rival))).toEqual(new Set([0, TASKS]));
  for (const replica of [adder, rival]) await expectWholePlan(replica);
  await expect
    .poll(async () => (await adder.posts()).filter(({ kind }) => kind === "note"))
    .toHaveLength(posted);
});

test("a plan that is sent to two replicas at once under one key is added once", async ({ scope }) => {
  const replicas = await startReplicas(scope, "jetstream");

  await Promise.all(replicas.map(({ client }) => client.addTasks(PLAN)));

  for (const replica of replicas) await expectWholePlan(replica);
});

test.runIf(DURABLE_STORES.includes("embedded"))(
  "an embedded board that is killed as it adds a plan has all of it or none, and a retry completes it",
  async ({ scope }) => {
    const [board] = await startReplicas(scope, "embedded");
    await board.post({ text: "before the plan" });

    const adding = board.client.addTasks(PLAN).catch(() => {});
    // Calls on one connection arrive in order, so the plan is on its way when this is answered.
    await board.client.health();
    await Promise.all([board.service.restart("SIGKILL"), adding]);

    expect(await taskCount(board)).toBeOneOf([0, TASKS]);
    await board.client.addTasks(PLAN);
    await expectWholePlan(board);
  },
);
