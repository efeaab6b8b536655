import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startTwoFleets } from "./fleet.js";
import { planOn, refusalOf, startPlan } from "./plans.js";
import { DURABLE_STORES, STORES } from "./support.js";

const FEATURE = [
  { id: "ui", dependsOn: ["api"], files: ["web/"] },
  { id: "api", title: "The API", text: "Add /cart.", files: ["./src/cart.ts"] },
  { id: "tax", files: ["src"] },
  { id: "docs" },
];

test.for(STORES)(
  "on %s, a plan is taken in order of readiness, around files that are held",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store);
    expect((await plan.add(FEATURE)).counts).toMatchObject({ waiting: 1, ready: 3 });

    const api = await plan.take("w1");
    expect(api).toMatchObject({
      id: "api",
      state: "active",
      paneId: "w1",
      text: "Add /cart.",
      files: ["src/cart.ts"],
    });
    expect((await plan.stock.getThread({ key: api.threadId })).thread.root).toMatchObject({
      paneId: "lead",
      text: "Task api: The API\n\nAdd /cart.",
    });
    expect([(await plan.take("w2")).id, await plan.take("w3"), await plan.take("w1")]).toEqual([
      "docs",
      undefined,
      undefined,
    ]);
    expect(await plan.list({ states: ["waiting", "READY"] })).toMatchObject([
      { id: "ui", waitsFor: ["api"] },
      { id: "tax", obstacle: { paneId: "w1", taskId: "api", files: ["src"] } },
    ]);
    expect(
      await Promise.all(["ui", "api", "tax", "nope"].map((id) => refusalOf(plan.take("w3", { id })))),
    ).toEqual([
      'TASK_NOT_READY: task "ui" waits for "api"',
      'TASK_NOT_READY: task "api" is held by "w1"',
      'TASK_NOT_READY: task "tax" needs "src", which is held by "w1" for task "api"',
      'TASK_NOT_READY: task "nope" is not in the project',
    ]);

    await plan.update("w1", "api", "done", { note: "It is at /cart." });
    await expect(plan.take("w3", { id: "api" })).rejects.toMatchObject({
      code: 9,
      metadata: { cause: "done" },
    });
    expect([(await plan.take("w3")).id, (await plan.take("w1")).id]).toEqual(["tax", "ui"]);
    expect(await plan.inbox("lead")).toEqual(["Task api is done.\nIt is at /cart."]);
  },
);

test.for(STORES)("on %s, a change is made only to the task that was expected", async (store, { scope }) => {
  const plan = await startPlan(scope, store);
  const asRead = ({ stateSinceMs, paneId }) => ({
    expectedStateSinceMs: stateSinceMs,
    expectedPaneId: paneId,
  });
  const changed = 'TASK_NOT_READY: task "b" has changed since it was read';
  await plan.add(["a", { id: "b", dependsOn: ["a"] }]);
  await plan.update("person:ana", "a", "done");
  const [ready] = await plan.list({ ids: ["b"] });

  const hand = (to) =>
    plan.update("person:ana", "b", "", { ...asRead(ready), toPaneId: to, idempotencyKey: to });
  const rivals = ["w1", "w2", "w3"];
  const outcomes = await Promise.all(rivals.map((to) => refusalOf(hand(to))));
  expect(outcomes.toSorted()).toEqual([changed, changed, "no refusal"]);
  const winner = rivals[outcomes.indexOf("no refusal")];
  const held = await hand(winner);
  expect(held.paneId).toBe(winner);

  const cancel = (more) => refusalOf(plan.update("lead", "b", "cancelled", { ...asRead(held), ...more }));
  expect(await cancel({ expectedPaneId: "other" })).toBe(changed);
  expect(await cancel({ expectedStateSinceMs: 1 })).toBe(changed);
  expect(await cancel({ expectedStateSinceMs: 0 })).toContain("goes only with expected_state_since_ms");
  expect(await cancel({ state: "", note: "Hm." })).toContain("goes only with a state");
  expect(await cancel()).toBe("no refusal");
});

test("a person's change leaves a line in the thread, and so does anyone's retry", async ({ scope }) => {
  const plan = await startPlan(scope);
  const [task] = (await plan.add(["a", "b"])).tasks;
  await plan.update("person:ana", "a", "cancelled");
  await plan.update("person:ana", "a", "ready");
  await plan.update("person:ana", "a", "cancelled");
  await plan.update("lead", "a", "ready");
  const lines = ["Task a is cancelled.", "Task a is free to be taken again."];
  expect(await plan.thread(task)).toEqual([...lines, ...lines]);
});

test("a plan with a fault in it adds nothing", async ({ scope }) => {
  const plan = await startPlan(scope, "embedded", { tasks_max: 5, plan_bytes_max: 500 });
  await plan.add(["old"]);
  const cases = [
    [[], "must not be empty"],
    [["a", " a "], 'the id "a" twice'],
    [["a", "old"], 'INVALID_FIELD: the project already has a task "old"; choose another id'],
    [["a", "b\nc"], "on one line"],
    [
      ["a", { id: "b", dependsOn: ["c"] }],
      'INVALID_FIELD: task "b" depends on "c", but the project has no such task',
    ],
    [["a", { id: "b", dependsOn: ["b"] }], 'cycle: "b" depends on "b"'],
    [
      [
        { id: "a", dependsOn: ["old", "b"] },
        { id: "b", dependsOn: ["a"] },
      ],
      '"a" depends on "b" depends on "a"',
    ],
    [["a", { id: "b", files: ["../x"] }], 'task "b" has the file "../x", which is outside the project'],
    [["a", { id: "b", text: "x".repeat(500) }], "plan_bytes_max is 500"],
    [["a", "b", "c", "d", "e"], "tasks_max is 5"],
  ];
  for (const [tasks, message] of cases) expect(await refusalOf(plan.add(tasks))).toContain(message);
  expect([await plan.states(), (await plan.posts()).length]).toEqual([["old ready"], 1]);
});

test("a chain of ten thousand is one plan, and is listed in pages", async ({ scope }) => {
  const plan = await startPlan(scope);
  const ids = range(1, 10_000).map(String);
  await plan.add(ids.map((id, place) => ({ id, dependsOn: ids.slice(place + 1, place + 2) })));
  const listed = [];
  for (let page = { nextPageToken: "" }; listed.length === 0 || page.nextPageToken; ) {
    page = await plan.stock.listTasks({ project: "shop", pageSize: 999, pageToken: page.nextPageToken });
    listed.push(...page.tasks.map(({ id }) => id));
  }
  expect([listed, (await plan.take("w1")).id]).toEqual([ids, "10000"]);
});

test("projects have tasks of their own", async ({ scope }) => {
  const shop = await startPlan(scope);
  const none = planOn(scope, shop, "");
  for (const plan of [shop, none]) await plan.add([{ id: "a", files: ["README.md"] }]);
  await none.take("w1");
  await shop.take("w2");
  expect([await none.states(), await none.states({ allProjects: true })]).toEqual([
    ["a active w1"],
    ["a active w2", "a active w1"],
  ]);
});

test("a task goes to its reviewer and back, and each is told", async ({ scope }) => {
  const plan = await startPlan(scope);
  await plan.add(["a", { id: "b", dependsOn: ["a"] }]);
  await plan.take("w1");
  expect(await plan.update("w1", "a", "review", { toPaneId: "r1", note: "See the diff." })).toMatchObject({
    paneId: "r1",
  });
  expect([await plan.inbox("r1"), await plan.take("w1")]).toEqual([
    ["Task a is handed to r1 to review.\nSee the diff."],
    undefined,
  ]);
  expect(await refusalOf(plan.update("w1", "a", "done"))).toContain('is held by "r1"');

  expect(await plan.update("r1", "a", "active", { note: "No test." })).toMatchObject({ paneId: "w1" });
  expect(await plan.inbox("w1")).toEqual(["Task a is handed to w1 to work on.\nNo test."]);
  expect(await plan.update("w1", "a", "review")).toMatchObject({ paneId: "r1" });
  await plan.update("r1", "a", "done");

  await plan.take("w1");
  expect(await plan.update("w1", "b", "review")).toMatchObject({ paneId: "lead" });
  expect(await plan.update("lead", "b", "review")).toMatchObject({ paneId: "human" });
  expect(await plan.needs()).toEqual(["review lead: "]);
  await plan.update("person:ana", "b", "done");
  expect((await plan.inbox("lead")).at(-1)).toBe("Task b is done. No task of its plan is open now.");
  expect(
    (await plan.events())
      .filter(({ taskId }) => taskId === "a")
      .map(({ kind, paneId }) => `${kind} ${paneId}`),
  ).toEqual(["task-active w1", "task-review r1", "task-active w1", "task-review r1", "task-done r1"]);
});

test("a subagent's finish leaves its pane's state as it is", async ({ scope }) => {
  const plan = await startPlan(scope);
  await plan.add(["a"]);
  await plan.take("w1");
  await plan.update("w1", "a", "done", { note: "Done.", subagent: true });
  expect(await plan.agent("w1")).toMatchObject({ state: "working" });
});

test("a change that is made again with another note posts that note", async ({ scope }) => {
  const plan = await startPlan(scope);
  await plan.add(["a", "b"]);
  const task = await plan.take("w1");
  for (const note of ["One.", "One.", "Two."]) await plan.update("w1", "a", "done", { note });
  expect(await plan.thread(task)).toEqual(["Task a is done.\nOne.", "On task a:\nTwo."]);
});

test("a late retry succeeds, and leaves the task with whoever has it now", async ({ scope }) => {
  const plan = await startPlan(scope);
  await plan.add(["a"]);
  await plan.take("w1");
  const free = () => plan.update("person:ana", "a", "ready", { idempotencyKey: "free" });
  await free();
  await plan.take("w2");
  expect(await free()).toMatchObject({ state: "active", paneId: "w2" });
});

test("only its lead or a person takes a task from its holder, and nobody starts one early", async ({
  scope,
}) => {
  const plan = await startPlan(scope);
  await plan.add(["a", { id: "b", dependsOn: ["a"] }]);
  await plan.take("w1");
  await plan.client.setStatus({ paneId: "gone", state: "left" });
  const cases = [
    [["w2", "a", "ready"], "is held by"],
    [["w2", "a", "", { toPaneId: "w2" }], "is held by"],
    [["lead", "a", "done"], "is held by"],
    [["w2", "b", "done"], "is held by nobody"],
    [["person:ana", "b", "active", { toPaneId: "w2" }], 'waits for "a"'],
    [["w1", "a", "review", { toPaneId: "gone" }], "which has left"],
    [["w1", "a", "done", { toPaneId: "w2" }], "goes only with"],
    [["w1", "a", "finished"], "must be one of"],
  ];
  for (const [call, message] of cases) expect(await refusalOf(plan.update(...call))).toContain(message);

  await plan.update("ana", "a", "", { toPaneId: "w2", person: true });
  await plan.update("lead", "a", "cancelled");
  expect([await plan.inbox("w1"), await plan.inbox("w2")]).toEqual([
    ["Task a is handed to w2 to work on."],
    ["Task a is handed to w2 to work on.", "Task a is cancelled."],
  ]);
});

test("a failed or cancelled task holds back those that need it, and needs a person", async ({ scope }) => {
  const plan = await startPlan(scope);
  await plan.add(["a", { id: "b", dependsOn: ["a"] }]);
  await plan.take("w1");
  await plan.update("w1", "a", "failed", { note: "No database." });
  expect((await plan.stock.listNeeds()).needs).toMatchObject([
    { kind: "failed", text: "No database.", holdsBack: 1, task: { id: "a" } },
  ]);
  await plan.update("human", "a", "cancelled");
  expect([await plan.take("w2"), await plan.needs()]).toEqual([undefined, ["cancelled human: "]]);
  await plan.update("human", "a", "ready");
  expect([await plan.states(), await plan.needs()]).toEqual([["a ready", "b waiting"], []]);
  for (const id of ["a", "b"]) await plan.update("human", id, "cancelled");
  expect(await plan.needs()).toEqual([]);
});

test.for(DURABLE_STORES)(
  "on %s, tasks outlast a kill, and each call's retry changes nothing",
  async (store, { scope }) => {
    const plan = await startPlan(scope, store);
    const calls = async () => [
      (await plan.add(FEATURE, { idempotencyKey: "plan" })).tasks.map(({ threadId }) => threadId),
      await plan.take("w1", { idempotencyKey: "take" }),
    ];
    const finish = () => plan.update("w2", "docs", "done", { note: "Written.", idempotencyKey: "finish" });
    const first = await calls();
    await plan.take("w2");
    await finish();
    const state = async () => [
      await plan.states(),
      await plan.posts(),
      await plan.events(),
      await plan.claims(),
    ];
    const before = await state();

    await plan.service.restart();
    await expect.poll(() => plan.stock.health()).toBe("SERVING");
    expect(await calls()).toEqual(first);
    await finish();
    await plan.update("w2", "docs", "done");
    expect(await state()).toEqual(before);
    expect(await refusalOf(plan.add(FEATURE))).toContain("choose another");
  },
);

test("of workers that wait on two replicas, one gets each task as it becomes ready", async ({ scope }) => {
  const replicas = (await startTwoFleets(scope)).map((fleet) => planOn(scope, fleet));
  const ids = range(1, 6).map(String);
  const workers = range(1, 6).map(async (n) => {
    const plan = replicas[n % 2];
    const { id } = await plan.take(`w${n}`, { waitMs: 60_000 });
    await plan.update(`w${n}`, id, "done");
    return id;
  });
  await expect.poll(async () => (await replicas[0].agents()).length).toBe(6);
  await replicas[0].add(ids.map((id, place) => ({ id, dependsOn: ids.slice(0, place) })));
  expect((await Promise.all(workers)).sort()).toEqual(ids);
});

test("a wait for a task ends when a claim on its files runs out, or a task is handed to the pane", async ({
  scope,
}) => {
  const plan = await startPlan(scope);
  await plan.add([{ id: "a", files: ["x"] }]);
  await plan.claim("other", ["x"], { ttlMs: 200 });
  expect(await plan.take("w1", { id: "a", waitMs: 60_000 })).toMatchObject({ id: "a" });

  const waiting = plan.take("r1", { waitMs: 60_000 });
  await expect.poll(() => plan.agent("r1")).toBeDefined();
  await plan.update("w1", "a", "review", { toPaneId: "r1" });
  expect(await waiting).toBeUndefined();
});
