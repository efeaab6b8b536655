import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { sharedBoard } from "./board-sessions.js";
import { CONTROLS, ESCAPED_CONTROLS, jsonLines } from "./support.js";

const newSession = sharedBoard({ silent_after_ms: 1000 });
const ordinals = (result) => jsonLines(result).map(({ ordinal }) => ordinal);

test("who lists the blocked first and then the silent, with ages", async ({ scope }) => {
  const { run, board, session, agent } = newSession(scope);
  await board.setStatus({ session, paneId: "a", state: "idle" });
  await board.setStatus({ session, paneId: "b", state: "working" });
  await run(`status Blocked ${CONTROLS} --pane c --persona cat`);
  await expect.poll(async () => (await agent("b")).silent).toBe(true);

  const [table, json, wrong] = await Promise.all(
    ["who", "who --json", "status busy --pane a"].map((words) => run(words)),
  );

  expect(table.stdout).toMatch(/\ncat \(c\) +blocked +\d+s +\d+s ago +0 .*\nb +silent .*\na +idle /);
  expect(table.stdout).toContain(ESCAPED_CONTROLS);
  expect(jsonLines(json).map(({ paneId }) => paneId)).toEqual(["c", "b", "a"]);
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining("working, blocked") });
});

test("a reply to a post's number joins its thread and goes to its author", async ({ scope }) => {
  const { run, post, posts } = newSession(scope);
  await post("the plan", { threadId: "lead/t" });
  await post("which port?", { threadId: "lead/t", paneId: "p1", persona: "ann" });

  expect(await run("reply 2 8080 --pane me")).toEqual({
    code: 0,
    stdout: "posted #3 to ann (p1) in thread lead/t\n",
    stderr: "",
  });
  expect(await run("reply #99 x --pane me")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no post #99"),
  });
  const { code, stderr } = await run("reply lead/typo --pane me", { input: " \n" });

  expect([code, stderr]).toEqual([0, expect.stringMatching(/no thread "lead\/typo".*\n.*#4 is empty/)]);
  expect((await posts()).slice(2)).toMatchObject([
    { threadKey: "lead/t", replyTo: 2, toPaneId: "p1" },
    { ordinal: 4 },
  ]);
});

test("--to takes a persona or a unique prefix, and an exact id is never taken for another", async ({
  scope,
}) => {
  const { run, board, session, posts } = newSession(scope);
  const panes = { b9518d62: "architect", w1: "builder", w2: "builder" };
  for (const [paneId, persona] of Object.entries(panes)) await board.register({ session, paneId, persona });

  const said = [];
  for (const to of ["--to arch", "--to Builder", "--to b", "--to-pane b95"])
    said.push(await run(`post x --pane me ${to}`));

  expect(said[2]).toMatchObject({ code: 1, stderr: expect.stringMatching(/could be architect.*w1.*w2/) });
  expect(said[3].stderr).toContain("To reach architect (b9518d62), use --to");
  expect((await posts()).map(({ toPaneId, toPersona }) => toPaneId || toPersona)).toEqual([
    "b9518d62",
    "builder",
    "b95",
  ]);
});

test("an inbox marks read only what its own pane was shown", async ({ scope }) => {
  const { run, post, agent, board, session } = newSession(scope);
  await board.register({ session, paneId: "p1", persona: "ann" });
  await Promise.all(range(1, 105).map((n) => post(`m${n}`, { toPaneId: "p1" })));

  expect(ordinals(await run("inbox ann --json"))).toEqual(range(1, 105));
  expect(ordinals(await run("inbox --pane p1 --limit 2 --json"))).toEqual([1, 2]);
  expect(await agent("p1")).toMatchObject({ readOrdinal: 2 });
  expect((await run("inbox --pane p1")).stdout).toMatch(/^\S+ +#3 ● lead.*#105 ● lead[^\n]*\n$/s);
  expect(await run("inbox --pane p1 --wait --timeout 2")).toMatchObject({ code: 124, stdout: "" });
});

test("wait ends with the first post that matches, and passes over earlier ones unless asked", async ({
  scope,
}) => {
  const { run, spawn, post } = newSession(scope);
  await post("tests pass", { threadId: "lead/t" });
  await post("an answer", { threadId: "lead/t" });
  const waiting = spawn("wait --text PASS --json");

  await expect
    .poll(async () => {
      await post("noise");
      await post("lint passes");
      return waiting.outcome;
    })
    .toBe(0);

  await waiting.exited;
  expect(jsonLines(waiting)).toMatchObject([{ text: "lint passes" }]);
  expect(ordinals(await run("wait --thread 1 --after 1 --json"))).toEqual([2]);
  expect(await run("wait --kind never --timeout 2")).toMatchObject({ code: 124, stdout: "" });
});

test("one of two racing claims wins, and leaving releases it", async ({ scope }) => {
  const { run, agent, board, session } = newSession(scope);
  for (const paneId of ["ann", "bob"]) await board.register({ session, paneId });

  const race = await Promise.all(["ann", "bob"].map((pane) => run(`claim src/a.ts --ttl 5m --pane ${pane}`)));

  expect(race.map(({ code }) => code).sort()).toEqual([0, 1]);
  const [winner, loser] = race[0].code === 0 ? ["ann", "bob"] : ["bob", "ann"];
  expect(race.find(({ code }) => code).stderr).toMatch(new RegExp(`CLAIM_HELD.*${winner}`));
  expect((await run("claims")).stdout).toMatch(new RegExp(`src/a.ts +${winner} +\\d+s +[45]m`));
  expect((await run(`leave ${winner.slice(0, 2)}`)).stdout).toBe(`${winner} has left, releasing 1 claim\n`);
  expect(await agent(winner)).toMatchObject({ state: "left" });
  await board.claim({ session, paneId: loser, name: "src/a.ts" });
  expect((await run(`release src/a.ts --pane ${loser}`)).stdout).toBe("released src/a.ts\n");
});

test("a session is exported, imported under another name, and deleted only by name", async ({ scope }) => {
  const [from, copy] = [newSession(scope, "Night:qa"), newSession(scope)];
  await from.post("hello", { threadId: "lead/t" });
  const folder = scope.tempDir();

  await from.run(`export --out ${folder}`);
  const file = join(folder, readdirSync(folder)[0]);

  expect((await copy.run(`import ${file}`)).stdout).toBe(`imported 1 post into ${copy.session}\n`);
  expect(await copy.posts()).toEqual(await from.posts());
  expect(await from.run("delete")).toMatchObject({ code: 1, stderr: "name the session to delete\n" });
  expect((await copy.run("delete Night:qa")).stdout).toBe("deleted Night:qa\n");
  expect(await from.run("export")).toMatchObject({ code: 1, stderr: expect.stringContaining("no session") });
  expect([await from.posts(), await copy.posts()]).toMatchObject([[], [{ text: "hello" }]]);
});
