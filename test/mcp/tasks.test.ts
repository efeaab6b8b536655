import { expect } from "vitest";
import { sharedBoard } from "../cli/board-sessions.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { crewOn, numbersIn } from "./support.js";

const newCrew = sharedBoard({}, crewOn);
const RESULT_BYTES_MAX = 9000;

test("a plan goes from a lead to a worker, to review, back, and on to what depends on it", async ({
  scope,
}) => {
  const crew = newCrew(scope);
  const [lead, ann] = await Promise.all([crew.mcp("lead"), crew.mcp("ann")]);
  const tasks = [
    { id: "lexer", title: "The lexer", text: "Split it\ninto tokens.", files: ["./src/lexer.ts"] },
    { id: "parser", title: "The parser", depends_on: ["lexer"] },
  ];
  expect(await lead.call("add_tasks", { tasks })).toMatch(/^Added 2\. Tasks: 1 waiting, 1 ready\./);

  expect(await ann.call("take_task")).toMatch(
    /^You have taken task lexer "The lexer"\.\n> Split it\n> into tokens\.\nFiles, claimed for you: "src\/lexer.ts"\.\nWhen finished, call update_task with id=lexer/,
  );
  expect(await ann.call("take_task")).toMatch(/^You hold task lexer/);
  expect(await lead.call("who")).toMatch(
    /- ann: working.*has task lexer "The lexer", holds "src\/lexer.ts"$/m,
  );
  expect(await ann.call("update_task", { state: "review", note: "See tokenize()." })).toBe(
    "Task lexer is in review with lead. Tasks: 1 waiting, 1 review.\nCall take_task for your next.",
  );

  expect(await lead.call("inbox")).toMatch(
    /others' words.*> See tokenize\(\)\.\n\[.*call take_task to see it/s,
  );
  expect(await lead.call("take_task")).toMatch(
    /^You hold task lexer.*to review.*> See tokenize.*hand it back/s,
  );
  await lead.call("update_task", { state: "active", note: "Comments are missing." });
  expect(await ann.call("take_task")).toMatch(/^You hold task lexer.*> Comments are missing\./s);
  await ann.call("update_task", { state: "review", note: "tokenize() skips comments." });
  expect(await lead.call("update_task", { state: "done", note: "Fine." })).not.toMatch(/take_task/);

  expect(await ann.call("take_task")).toMatch(
    /task parser.*\nIt depends on:\n- lexer "The lexer": done, "tokenize\(\) skips comments\.", "Fine\."\n/,
  );
  await ann.call("update_task", { state: "done" });
  expect(await ann.call("take_task")).toMatch(/^No task for you: all are finished\. Tasks: 2 done\./);
  expect(
    (await crew.posts()).filter(({ kind, toPaneId }) => kind === "task-offer" && toPaneId === "lead"),
  ).toEqual([]);
});

test("with no task to give, take_task says why and what to do", async ({ scope }) => {
  const crew = newCrew(scope);
  const { call } = await crew.mcp("ann");
  expect(await call("take_task")).toMatch(/^Your project has no tasks\.\n.*wait_seconds=50/);

  const { session, project } = crew;
  await crew.board.claim({ session, project, paneId: "cy", files: ["src"] });
  await crew.plan({ id: "a", files: ["src/a.ts"] }, { id: "b", dependsOn: ["a"] });
  expect(await call("take_task")).toMatch(
    /files .* are held.*\n- a: ready, but "src\/a.ts" overlaps what cy holds\nEnd your turn if/,
  );

  await crew.take("cy", "a");
  expect(await call("take_task", { wait_seconds: 0.05 })).toMatch(/others are working.*\nEnd your turn if/);

  await crew.update("cy", "a", { state: "failed", note: "No compiler." });
  expect(await call("take_task")).toMatch(
    /holds back the rest.*\n- a: failed, "No compiler\."\n.*for a person/,
  );
});

test("an idle worker is offered a task by the board, which takes no reply", async ({ scope }) => {
  const crew = newCrew(scope);
  const { call, fail } = await crew.mcp("ann");
  await call("take_task");
  await crew.plan({ id: "a" });

  const offer = await call("inbox", { wait_seconds: 50 });

  expect(offer).toMatch(/from the board .*kind task-offer.*\n> Task a is ready.*\n\[Call take_task/);
  expect(offer).toMatch(/^1 unread, oldest first\.\n/);
  expect(await fail("reply", { post: numbersIn(offer)[0], text: "On it." })).toMatch(/reads no replies/);
});

test("arguments are understood as models send them", async ({ scope }) => {
  const crew = newCrew(scope);
  const { call, fail } = await crew.mcp("ann");

  await call("add_tasks", {
    tasks: { id: 1, name: "One", description: "First.", files: "a.ts, app/[id].tsx" },
  });
  await call("add_tasks", { tasks: '[{"id": 2, "depends_on": 1, "files": "[\\"b.ts\\"]", "text": null}]' });
  await call("add_tasks", { plan: [{ task_id: " 3 ", dependsOn: "1,2", files: "[id].tsx" }] });

  expect(await crew.task("1")).toMatchObject({
    title: "One",
    text: "First.",
    files: ["a.ts", "app/[id].tsx"],
  });
  expect(await crew.task("2")).toMatchObject({ dependsOn: ["1"], files: ["b.ts"] });
  expect(await crew.task("3")).toMatchObject({ dependsOn: ["1", "2"], files: ["[id].tsx"] });
  expect(await call("take_task", { task_id: 1, wait: "0" })).toMatch(/^You have taken task 1/);
  expect(await call("update_task", { id: "", message: "Half way." })).toBe(
    "Noted. Task 1 is active, held by you.",
  );
  expect(await call("update_task", { id: 1, status: "Completed", to: [] })).toMatch(/^Task 1 is done/);

  expect(await fail("add_tasks", { tasks: [{ id: 4, owner: "bob" }] })).toMatch(
    /a task takes id, title, text/,
  );
  expect(await fail("add_tasks", { tasks: [{ title: "No id" }] })).toMatch(/tasks.0.id/);
  expect(await fail("add_tasks", { tasks: [{ id: 4 }, { id: 5, depends_on: 5 }] })).toMatch(/has a cycle/);
  expect(await fail("add_tasks", { tasks: [{ id: 4, files: "src/{a,b}.ts" }] })).toMatch(/is a pattern/);
  expect(await crew.task("4")).toBeUndefined();
});

test("a refusal says what to do", async ({ scope }) => {
  const crew = newCrew(scope);
  await crew.plan(
    { id: "a", files: ["src"] },
    { id: "b", dependsOn: ["a"] },
    { id: "c", files: ["src/c.ts"] },
    ...["d", "e", "f"].map((id) => ({ id })),
  );
  await crew.take("bob", "a");
  await crew.update("lead", "f", { state: "cancelled" });
  const { call, fail } = await crew.mcp("ann");

  expect(await fail("take_task", { id: "z" })).toBe("Your project has no task z. Call tasks to see its ids.");
  expect(await fail("take_task", { id: "a" })).toMatch(/^Task a is held by bob\. Leave it/);
  expect(await fail("take_task", { id: "b" })).toMatch(/^Task b waits for a\. Call take_task without id/);
  expect(await fail("take_task", { id: "c" })).toMatch(
    /^Task c needs "src\/c.ts", which overlaps what bob holds/,
  );
  expect(await fail("take_task", { id: "f" })).toMatch(/cancelled, so do no work on it\. Call take_task/);
  expect(await fail("claim", { files: "src/x.ts" })).toMatch(
    /^"src\/x.ts" overlaps the claim "src", held by bob for task a\. Nothing/,
  );
  expect(await fail("update_task", { state: "done" })).toBe("Give id. You hold no task.");
  expect(await fail("update_task", { id: "d", state: "done" })).toMatch(/take_task with its id first/);

  for (const id of ["d", "e"]) await call("take_task", { id });
  expect(await fail("update_task", { state: "done" })).toBe("Give id. You hold d, e.");
  expect(await fail("update_task", { id: "d" })).toBe("Give a state, a note or to.");
  expect(await fail("update_task", { id: "d", state: "done", to: "bob" })).toMatch(/Leave out to/);
  expect(await fail("update_task", { id: "d", to: "zed" })).toMatch(/Nobody is called zed.*bob/);
  for (const to of ["all", "bob, lead"])
    expect(await fail("update_task", { id: "d", to })).toMatch(/one holder/);
  expect(await call("update_task", { id: "d", state: "review", to: "Human" })).toMatch(
    /in review with human.*\nYou still hold e\./,
  );
  expect(await call("who")).toMatch(/- human \(not an agent\): has task d \(to review\)/);
  expect(await call("update_task", { to: "@BO" })).toMatch(/^Task e is active, held by bob/);
});

test("a review comes before the pane's own task, and a subagent gets a new one", async ({ scope }) => {
  const crew = newCrew(scope);
  await crew.plan({ id: "a" }, { id: "b" }, { id: "c" });
  const { call, fail } = await crew.mcp("ann");
  const mark = { postroom_subagent: "a9" };
  await call("take_task");
  expect(await fail("update_task", { state: "done", ...mark })).toBe("Give id. Your pane holds a.");
  await crew.take("bob", "b");
  await crew.update("bob", "b", { state: "review", toPaneId: "ann" });

  expect(await call("take_task")).toMatch(/^You hold task b, to review\..*\nYou also hold a\./s);
  expect(await call("take_task", { id: "a" })).toMatch(/^You hold task a\./);
  expect(await call("take_task", mark)).toMatch(/^You have taken task c\./);
  expect(await call("take_task", mark)).toMatch(/Report to your parent/);
});

test("whoever takes over sees the newest of a long thread, and can read all of a long text", async ({
  scope,
}) => {
  const crew = newCrew(scope);
  const text = range(1, 3000).join("漢");
  const files = range(1, 200).map((n) => `src/file-${n}.ts`);
  const earlier = range(1, 8).map((n) => ({ id: `d${n}`, title: "漢".repeat(200) }));
  await crew.plan(...earlier, { id: "a", text, files, dependsOn: earlier.map(({ id }) => id) });
  for (const { id } of earlier) await crew.update("human", id, { state: "done", note: "漢".repeat(900) });
  const ann = await crew.mcp("ann");
  await ann.call("take_task");
  for (const n of range(1, 30)) await crew.update("ann", "a", { note: `step ${n} ${"x".repeat(300)}` });
  await ann.client.close();
  const { call } = await crew.mcp("bob");

  const sheet = await call("take_task", { wait_seconds: 50 });

  expect(Buffer.byteLength(sheet)).toBeLessThan(RESULT_BYTES_MAX);
  expect(sheet).toMatch(/file-1.ts.* and \d+ more\..*d8: call tasks with an id/s);
  expect(sheet).toMatch(/\d+ earlier left out: call read_thread with post=\d+.*> step 30 .*> ann left/s);
  expect(sheet).not.toMatch(/step 1 /);
  let whole = "";
  for (let result = sheet; ; ) {
    const [, part, offset] = /^> (.*)(?:\n\[.*id=a, offset=(\d+))?/m.exec(result);
    whole += part;
    if (!offset) break;
    result = await call("tasks", { id: "a", offset });
  }
  expect(whole).toBe(text);
});

test("an agent that comes back is reminded of its task", async ({ scope }) => {
  const crew = newCrew(scope);
  await crew.plan({ id: "a", title: "The lexer" });
  const first = await crew.mcp("ann");
  await first.call("take_task");
  await first.client.close();
  await expect.poll(() => crew.task("a")).toMatchObject({ state: "ready" });

  expect(await (await crew.mcp("ann")).call("catch_up")).toMatch(
    /Your tasks: a "The lexer"\. Call take_task/,
  );
});

test("tasks lists the finished ones last, and pages through a large plan", async ({ scope }) => {
  const crew = newCrew(scope);
  await crew.plan(...range(1, 250).map((n) => ({ id: `t${n}`, dependsOn: n === 3 ? ["t2"] : [] })));
  await crew.update("human", "t1", { state: "done" });
  await crew.take("bob", "t2");
  const { call } = await crew.mcp("ann");

  let result = await call("tasks");
  expect(result).toMatch(
    /^Tasks: 1 waiting, 247 ready, 1 active, 1 done\.\n- t2: active, held by bob\n- t3: waiting for t2\n- t4: ready\n/,
  );
  const ids = [];
  for (;;) {
    ids.push(...[...result.matchAll(/^- t(\d+)/gm)].map(([, n]) => Number(n)));
    const [, offset] = /left out: call tasks with offset=(\d+)/.exec(result) ?? [];
    if (!offset) break;
    result = await call("tasks", { offset });
  }
  expect(ids).toEqual([...range(2, 250), 1]);
  expect(await call("tasks", { state: "done" })).toMatch(/done\.\n- t1: done$/);
});

test("a worker whose task was taken away is told why, with or without its id", async ({ scope }) => {
  const crew = newCrew(scope);
  await crew.plan({ id: "a" }, { id: "b" }, { id: "c" });
  const { call, fail } = await crew.mcp("ann");
  const losses = [
    ["a", { state: "cancelled" }, "cancelled"],
    ["b", { toPaneId: "bob" }, "active, held by bob"],
    ["c", { state: "ready" }, "ready"],
  ];

  for (const [id, change, standing] of losses) {
    await call("take_task", { id });
    await crew.update("lead", id, { ...change, note: "New plan." });
    await call("inbox");
    for (const given of [{}, { id }])
      expect(await fail("update_task", { ...given, state: "done", note: "Built." })).toBe(
        `Task ${id} was taken from you, and is ${standing}: "New plan.". Stop work on it, and read your inbox. Your note was not posted.`,
      );
  }

  await call("take_task", { id: "c" });
  await call("update_task", { state: "done" });
  expect(await fail("update_task", { state: "done" })).toBe("Give id. You hold no task.");
});

test("a dead end is named when it is made, added to or listed, and the lead is told its choices", async ({
  scope,
}) => {
  const crew = newCrew(scope);
  await crew.plan({ id: "api" }, { id: "ui", dependsOn: ["api"] }, { id: "e2e", dependsOn: ["ui"] });
  const { call, fail } = await crew.mcp("lead");

  expect(await call("update_task", { id: "api", state: "cancelled" })).toMatch(
    /\nThat holds back ui, e2e\.$/,
  );
  expect(await call("add_tasks", { tasks: [{ id: "docs", depends_on: "ui" }, { id: "tax" }] })).toContain(
    "\ndocs cannot start: held back by the failed or cancelled api.\n",
  );
  const heldBack = "waiting for ui; held back by api, which is cancelled";
  expect(await call("tasks")).toContain(`- ui: waiting for api, which is cancelled\n- e2e: ${heldBack}`);
  expect(await call("tasks", { id: "e2e" })).toContain(heldBack);
  expect(await fail("update_task", { id: "api", state: "done" })).toMatch(
    /^Task api is cancelled\. .*state=ready, cancel what depends on it.*ask a person/,
  );
});
