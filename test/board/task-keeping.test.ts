// Tasks through retention, limits, exports and imports.

import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { refusalOf, startPlan } from "./plans.js";
import { DURABLE_STORES, STORES } from "./support.js";

/** Leaves a finished plan, and an open task that depends on one in another. */
async function addPlans(plan) {
  for (const id of ["over", "needed"]) {
    await plan.add([id]);
    await plan.take("w1");
    await plan.update("w1", id, "done");
  }
  await plan.add([{ id: "open", dependsOn: ["needed"], text: "Still to do." }]);
}

async function restart(plan) {
  await plan.service.restart();
  await expect.poll(() => plan.stock.health()).toBe("SERVING");
}

async function exported({ client }, session) {
  const chunks = [];
  for await (const chunk of client.exportSession({ session })) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

test.for(STORES)(
  "on %s, open tasks and what they need outlast retention_seconds in a session that nobody uses",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store, { retention_seconds: 2, session_idle_ms: 50, sweep_ms: 100 });
    await addPlans(plan);
    for (const session of ["first", "second"]) {
      await plan.post("w1", { session });
      await expect.poll(async () => (await plan.stock.listSessions()).sessions).toEqual(["default"]);
    }
    if (store !== "none") await restart(plan);
    expect(await plan.states()).toEqual(["needed done", "open ready"]);
    expect(await plan.take("w2")).toMatchObject({ id: "open", text: "Still to do." });
  },
);

test.for(DURABLE_STORES)(
  "on %s, tasks outlast a stop of more than retention_seconds, and posts do not",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store, { retention_seconds: 2 });
    await addPlans(plan);
    await plan.service.child.kill("SIGKILL");
    const expiredMs = Date.now() + 3000;
    await expect.poll(Date.now).toBeGreaterThan(expiredMs);
    await plan.service.start();

    await expect.poll(() => plan.states()).toEqual(["needed done", "open ready"]);
    await expect.poll(() => plan.posts()).toEqual([]);
    await plan.take("w2");
    await plan.update("w2", "open", "done");
    await expect.poll(async () => (await plan.stock.listSessions()).sessions).toEqual([]);
  },
);

test.for(DURABLE_STORES)(
  "on %s, tasks outlast retention_bytes_max, and may take a third of it",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store, { retention_bytes_max: 32_768 });
    await addPlans(plan);
    await plan.take("w1");
    await plan.postMany(range(1, 200), { paneId: "w2", text: "x".repeat(500) });
    await restart(plan);
    expect(await plan.states()).toEqual(["over done", "needed done", "open active w1"]);
    expect(await refusalOf(plan.add([{ id: "large", text: "x".repeat(10_000) }]))).toContain(
      "a third of the record",
    );
  },
);

test.for(DURABLE_STORES)(
  "on %s, at tasks_max the finished plans that nothing needs give way",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store, { tasks_max: 3 });
    await addPlans(plan);
    expect(await refusalOf(plan.add([{ id: "a", dependsOn: ["over"] }]))).toContain("tasks_max is 3");
    expect(await refusalOf(plan.add(["a", "b"]))).toContain("tasks_max is 3");
    await plan.add(["a"]);
    await restart(plan);
    expect(await plan.states()).toEqual(["needed done", "open ready", "a ready"]);
  },
);

test.for(STORES)(
  "on %s, an export carries tasks, their holders and file claims",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store);
    await addPlans(plan);
    await plan.add([
      { id: "held", title: "Zoë's", files: ["src"] },
      { id: "next", dependsOn: ["held"] },
    ]);
    await plan.take("w1", { id: "held" });
    await plan.claim("w2", ["a", "b"]);
    const file = await exported(plan);
    await plan.client.importSession({ session: "copy", chunks: [file] });

    expect(await plan.list({ session: "copy" })).toEqual(await plan.list());
    expect(await exported(plan, "copy")).toBe(file);
    for (const path of ["src/x", "b"])
      expect(await refusalOf(plan.claim("w3", [path], { session: "copy" }))).toContain("CLAIM_HELD");
    await plan.update("w1", "held", "done", { session: "copy" });
    expect(await plan.take("w1", { session: "copy", id: "next" })).toMatchObject({ state: "active" });
  },
);

test("a failed task keeps its plan and what it depends on, to be tried again", async ({ scope }) => {
  const plan = await startPlan(scope, "embedded", { tasks_max: 3 });
  await addPlans(plan);
  await plan.take("w1");
  await plan.update("w1", "open", "failed");
  await plan.add(["a"]);
  expect(await refusalOf(plan.add(["b"]))).toContain("tasks_max is 3");
  expect(await plan.update("human", "open", "ready")).toMatchObject({ state: "ready" });
});

test("an import refuses tasks that do not fit together", async ({ scope }) => {
  const plan = await startPlan(scope);
  await plan.add(["a", { id: "b", dependsOn: ["a"] }]);
  await plan.take("w1");
  const lines = (await exported(plan))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const [set, status] = ["task-set", "task"].map((type) => lines.find((line) => line.type === type));
  const cases = [
    [[status], "no earlier set of tasks has this task"],
    [[set, set], "an earlier set of tasks has this key"],
    [[set, { ...set, key: "0".repeat(16), number: 2 }], 'already has a task "a"'],
    [[set, status, status], "an earlier line has this task"],
    [[set, { ...status, pane_id: "" }], "state does not agree"],
    [[{ ...set, key: "a.>" }], "key is not as in an export"],
    [[{ ...set, tasks: [{ id: "a", depends_on: ["a"] }] }], "has a cycle"],
  ];
  for (const [middle, message] of cases) {
    const chunks = [lines[0], ...middle, { type: "end", posts: 0 }].map(
      (line) => `${JSON.stringify(line)}\n`,
    );
    expect(await refusalOf(plan.client.importSession({ session: "copy", chunks }))).toContain(message);
  }
});
