import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { all } from "../client/support.js";
import { Child } from "../support/child.js";
import { range } from "../support/range.js";
import { postroomBin, startService } from "../support/service.js";
import { test } from "../support/test.js";
import { sessionOn, sharedBoard } from "./board-sessions.js";
import { makeRepository } from "./repository.js";
import { CONTROLS, ESCAPED_CONTROLS, jsonLines, OUTSIDE_AGENTS } from "./support.js";

/** A session whose commands and calls are in the project "shop". */
function shopOn(scope, service, name) {
  const opened = sessionOn(scope, service, name);
  const { board, session } = opened;
  const at = { session, project: "shop" };
  const env = { ...opened.env, POSTROOM_PROJECT: "shop", USER: "ann" };
  return {
    ...opened,
    env,
    run: (words, options) => opened.run(words, { env, ...options }),
    spawn: (words) => opened.spawn(words, { env }),
    add: (...tasks) => board.addTasks({ ...at, paneId: "lead", tasks }),
    take: (paneId, id, fields) => board.takeTask({ ...at, paneId, id, unseenMs: 0, ...fields }),
    update: (paneId, id, state, fields) => board.updateTask({ ...at, paneId, id, state, ...fields }),
    tasks: () => all(board.listTasks({ session, allProjects: true })),
  };
}

const newShop = sharedBoard({}, shopOn);

test("the plan is drawn with what each task waits for", async ({ scope }) => {
  const { run, add, take, update, board, session } = newShop(scope);
  await add(
    { id: "schema", title: "Tables" },
    { id: "api", title: "端点", dependsOn: ["schema"], files: ["src/api"] },
    { id: "prices", title: "Totals" },
    { id: "tax", dependsOn: ["prices"] },
    { id: "ui", files: ["src/ui.ts"] },
    { id: "routes", files: ["src/api/routes.ts"] },
    { id: "docs", dependsOn: ["api", "ui"] },
    { id: "e2e", dependsOn: ["api", "tax"] },
  );
  for (const id of ["schema", "prices"]) await take("w2", id);
  await update("w2", "schema", "done");
  await update("w2", "prices", "failed", { note: `no\nrates ${CONTROLS}` });
  await take("w1", "api", { persona: "builder" });
  await board.claim({ session, project: "shop", paneId: "w3", files: ["src/ui.ts"] });

  expect((await run("tasks")).stdout.replace(/, \d+s/, ", 0s").replace(/ {2,}/g, " | ")).toBe(
    ` | TASK | STATE | HOLDER | TITLE | WAITS FOR
✓ schema | done | Tables
● api | active | builder, 0s | 端点
✗ prices | failed | Totals | a person: no rates ${ESCAPED_CONTROLS}
◌ tax | waiting | prices, which has failed
○ ui | ready | src/ui.ts, which overlaps what w3 holds
○ routes | ready | src/api/routes.ts, which overlaps what builder holds for api
◌ docs | waiting | api, ui
◌ e2e | waiting | api, tax; held back by prices, which has failed

shop: 8 tasks: 3 waiting, 2 ready, 1 active, 1 done, 1 failed
`,
  );
  expect((await run("tasks --state Waiting")).stdout).toMatch(/held back by prices.*--state matches 3\n$/s);
  expect(jsonLines(await run("tasks --state done,failed --json"))).toMatchObject([
    { id: "schema" },
    { id: "prices" },
  ]);
  expect((await run("tasks show prices")).stdout).toMatch(/needed by +tax\n.*task-failed .*rates \\u001b/s);
  expect((await run("who")).stdout).toMatch(/builder \(w1\) .* api\n/);
  expect((await run("claims")).stdout).toMatch(/src\/api .* or with task api\n/);
  expect((await run("leave builder")).stdout).toBe("builder (w1) has left, releasing 1 task\n");
});

test("of 10,000 tasks a screenful is drawn, with those that matter most", async ({ scope }) => {
  const { run, add, take, update } = newShop(scope);
  await add(...range(1, 9999).map((n) => ({ id: `t${n}`, dependsOn: [n > 1 ? `t${n - 1}` : "last"] })), {
    id: "last",
  });
  await take("w", "last");
  await update("w", "last", "failed");

  const lines = (await run("tasks")).stdout.trimEnd().split("\n");

  expect(lines).toHaveLength(53);
  expect(lines.at(-3)).toMatch(/^✗ last +failed/);
  expect(lines.at(-1)).toContain("10,000 tasks: 9,999 waiting, 1 failed · 9,950 left out");
  expect((await run("tasks show t9999")).stdout).toContain("t9998; held back by last, which has failed");
  expect(jsonLines(await run("tasks --json"))).toHaveLength(10_000);
});

test("tasks are those of the current folder's repository, and other projects' are pointed to", async ({
  scope,
}) => {
  const { run, tasks, env: inShop } = newShop(scope);
  const env = { ...inShop, POSTROOM_PROJECT: "" };
  const { root, worktree, parent } = makeRepository(scope);
  const input = JSON.stringify([{ id: "b", files: ["lib/b.ts", join(worktree, "docs")] }]);
  await run("tasks add a --file cart.ts", { env, cwd: join(worktree, "src") });
  await run("tasks add", { env, cwd: join(root, "src"), input });
  const outside = { env, cwd: parent };

  expect(await tasks()).toMatchObject([
    { project: root, files: ["src/cart.ts"] },
    { project: root, files: ["docs", "src/b.ts"] },
  ]);
  expect((await run("tasks", outside)).stderr).toContain("Other projects have 2 tasks");
  expect((await run("tasks --all-projects", outside)).stdout).toMatch(`${root}\n  TASK`);
  expect((await run("tasks cancel a", outside)).stderr).toContain(`${root} has one, so give --project`);
  expect(await run("tasks cancel a --project feature/", outside)).toMatchObject({ code: 0 });
  expect((await run(`tasks add c --file ${root}/src`, outside)).stderr).toContain("is in another project");
});

test("a plan reads the same however it was saved, and a faulty one adds nothing", async ({ scope }) => {
  const { run, tasks } = newShop(scope);
  const file = join(scope.tempDir(), "plan.json");
  const add = (contents, words = "") => {
    writeFileSync(file, contents);
    return run(`tasks add --plan ${file}${words}`);
  };
  const faults = [
    ['[{"id": "a"},]', "is not JSON"],
    ["\n", "must hold a list of tasks"],
    ['[{"id": "a"}, {"id": "b", "deps": ["a"]}]', /task 2 of .*"deps"/],
    ['[{"id": "a", "files": "src"}]', /task 1 of .*, files: .*array/],
    ['[{"id": "a", "dependsOn": ["b"]}, {"id": "b", "dependsOn": ["a"]}]', "has a cycle"],
    [Buffer.from('[{"id": "é"}]', "latin1"), "is not UTF-8"],
  ];
  for (const [contents, message] of faults)
    expect(await add(contents)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect((await run(`tasks add ${file}`)).stderr).toContain("write --plan before it");
  expect(await tasks()).toEqual([]);

  const plan = [
    { id: 1, title: "Café" },
    { id: "b", depends_on: [1], text: null },
  ];
  const windows = `\ufeff${JSON.stringify({ tasks: plan }, null, 2).replaceAll("\n", "\r\n")}\r\n\r\n`;
  expect((await add(Buffer.from(windows, "utf16le"))).stderr).toContain("is not UTF-8 text");
  for (const contents of [JSON.stringify(plan), windows])
    expect((await add(contents, " --key k")).stdout).toBe(
      "added 2 tasks to shop · 2 tasks: 1 waiting, 1 ready\n",
    );
  expect(await tasks()).toMatchObject([{ id: "1", title: "Café" }, { dependsOn: ["1"] }]);
});

test("a script with no pane steers others' tasks as a person, and a worker or an agent's shell cannot", async ({
  scope,
}) => {
  const { run, add, take, agent, board, session, env } = newShop(scope);
  await add({ id: "a" });
  await take("w1", "a");
  await board.register({ session, paneId: "w2", persona: "tester" });

  expect((await run("tasks reassign a tester --pane w3")).stderr).toContain("TASK_NOT_READY");
  expect((await run("tasks done a", { env: { ...env, CLAUDECODE: "1" } })).stderr).toContain("--pane");
  expect((await run("tasks take")).stderr).toContain("--pane");
  expect((await run("tasks reassign a nobody")).stderr).toContain("no pane is called");
  expect((await run("tasks cancl a")).stderr).toContain("is no command");
  const steps = [
    ["reassign a TEST", "is active with tester"],
    ["review a human", "is in review with human"],
    ["rework a", "is active with tester"],
    ["cancel a", "is cancelled"],
    ["retry a", "is ready"],
    ["done a --note by-hand", "is done"],
  ];
  for (const [words, outcome] of steps)
    expect((await run(`tasks ${words}`)).stdout).toContain(`a ${outcome} ·`);
  expect(await agent("ann")).toMatchObject({ person: true, state: "idle" });
});

test("a worker takes, gives back, fails and hands over, and its exit code says when there is no task", async ({
  scope,
}) => {
  const { run, add } = newShop(scope);
  await add({ id: "a", text: "Build it." }, { id: "b", dependsOn: ["a"] });

  expect((await run("tasks take --pane w1")).stdout).toContain("│ Build it.");
  expect(await run("tasks take --pane w2")).toMatchObject({ code: 3, stdout: "" });
  expect(await run("tasks take b --pane w2")).toMatchObject({ code: 3, stdout: "" });
  expect(await run("tasks take c --pane w2")).toMatchObject({ code: 1 });
  expect(await run("tasks take --pane w2 --wait --timeout 2")).toMatchObject({ code: 124, stdout: "" });
  await run("tasks give-back a --pane w1 --note half-built");
  expect(jsonLines(await run("tasks take --pane w2 --json"))).toMatchObject([
    { id: "a", paneId: "w2", replies: [{ text: expect.stringContaining("half-built") }] },
  ]);
  expect((await run("tasks review a --pane w2")).stdout).toContain("a is in review with lead");
  expect((await run("tasks fail a --pane lead")).stdout).toContain("a has failed");
});

test("waiting workers outlast a restart, and get a task that becomes ready or is handed to them", async ({
  scope,
}) => {
  const service = await startService(scope, "board");
  const { spawn, add, take, update, agent } = shopOn(scope, service);
  await add({ id: "a" }, { id: "b", dependsOn: ["a"] });
  await take("w1", "a");
  const [reviewer, worker] = ["r", "w2"].map((pane) => spawn(`tasks take --wait --json --pane ${pane}`));
  for (const pane of ["r", "w2"]) await expect.poll(() => agent(pane)).toBeDefined();

  await service.restart();
  await update("w1", "a", "review", { toPaneId: "r" });
  expect(await reviewer.exited, reviewer.stderr).toBe(0);
  await update("r", "a", "done");

  expect(await worker.exited, worker.stderr).toBe(0);
  expect([...jsonLines(reviewer), ...jsonLines(worker)]).toMatchObject([
    { id: "a", state: "review" },
    { id: "b", state: "active" },
  ]);
});

test("a task that needs a person is told once, with commands that work as they stand", async ({ scope }) => {
  const { run, spawn, add, take, update, post, tasks, env } = newShop(scope);
  const odd = "-it's $(odd)";
  await add({ id: odd, title: "Totals" }, { id: "b" }, { id: "c" }, { id: "d", dependsOn: [odd, "c"] });
  const notifier = spawn("notify -- cat");
  await notifier.printed(/Watching/);
  for (const id of [odd, "b"]) await take("w", id);
  await update("w", odd, "failed", { note: "no rates" });
  await update("w", "b", "review", { toPaneId: "human" });
  await update("lead", "c", "cancelled");
  await post("the end", { toPersona: "human" });
  await notifier.printed(/the end.*\n/);

  const notices = jsonLines(notifier);
  expect(notices.map(({ kind }) => kind).sort()).toEqual(["cancelled", "failed", "post", "review"]);
  const failure = notices.find(({ kind }) => kind === "failed");
  expect(failure).toMatchObject({ taskId: odd, project: "shop" });
  expect(failure.summary).toBe(
    `w failed task ${odd} (Totals), needed directly by 1 task: no rates [postroom board tasks show|retry|cancel]`,
  );
  const { stdout } = await run("questions");
  expect(stdout).toContain(failure.advice.join("\n  "));
  const lines = [...stdout.matchAll(/(?:Try it again|Accept it|Go on without it): (.*)/g)].map(
    ([, line]) => line,
  );
  const script = `postroom() { "${process.execPath}" "${postroomBin}" "$@"; }; ${lines.join(" && ")}`;
  const shell = new Child(scope, "sh", ["-c", script], {
    env: { ...env, ...OUTSIDE_AGENTS, POSTROOM_PROJECT: "" },
  });
  expect(await shell.exited, shell.stderr).toBe(0);
  expect((await tasks()).map(({ state }) => state)).toEqual(["ready", "done", "done", "waiting"]);
});

test("a digest has one row for each task and each need, and the board's own posts are no pane's", async ({
  scope,
}) => {
  const { run, add, take, update, board, session } = newShop(scope);
  await add(
    { id: "one", files: ["a"] },
    { id: "two" },
    { id: "three", files: ["b"] },
    { id: "four" },
    { id: "five" },
  );
  for (const id of ["one", "two", "three"]) await take("w", id);
  await update("w", "one", "done", { note: "shipped" });
  await update("w", "two", "review", { toPaneId: "human" });
  await take("gone", "four");
  await board.setStatus({ session, paneId: "gone", state: "left" });
  await board.setStatus({ session, paneId: "w", state: "blocked" });
  await board.updateTask({ session, project: "shop", paneId: "person:me", id: "five", toPaneId: "w" });

  const { stdout } = await run("digest");

  expect(stdout.match(/task \w+/gi).sort()).toEqual([
    "task five",
    "task four",
    "task one",
    "task three",
    "task two",
  ]);
  expect(stdout).toContain("task one is done, worked on by w: shipped");
  expect(stdout).toContain("w is blocked");
  expect(stdout).not.toMatch(/Blocked or at|Done \(|Posts for you|Claims held/);
  expect((await run("tail")).stdout).toMatch(/postroom +task-ready +→ gone: .* from 3 panes/s);
  expect((await run("events")).stdout).toMatch(/tasks-added +5 tasks\n.*task-done +one\n/s);
});

test("a digest names the project when there are several", async ({ scope }) => {
  const { run, add, take, update } = newShop(scope);
  await add({ id: "ui" });
  await take("w", "ui");
  await update("w", "ui", "failed");
  await run("tasks add ui --project blog");
  await take("w", "ui", { project: "blog" });

  expect((await run("digest")).stdout).toMatch(
    /w failed task ui in shop\n.*Tasks \(1\).*task ui in blog is active/s,
  );
  expect((await run("tasks rework ui")).stderr).toContain('has failed; "tasks retry"');
});
