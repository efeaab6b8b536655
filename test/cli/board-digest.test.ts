import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { sharedBoard } from "./board-sessions.js";
import { CONTROLS, ESCAPED_CONTROLS, jsonLines } from "./support.js";

const newSession = sharedBoard({});
const forgetfulSession = sharedBoard({ retention_bytes_max: 1024 * 1024 });

test("a digest tells afterwards of a crash, a prompt, finished work, answers and claims", async ({
  scope,
}) => {
  const { run, ask, post, posts, report, board, session } = newSession(scope);
  await report("crasher", ["start", "prompt", "died", "start"]);
  await report("waiter", ["start", "permission", "tool"], { note: "Bash: make" });
  await post("no token", { kind: "blocked" });
  await post(`shipped\n${CONTROLS}`, { kind: "task-done" });
  await ask("b", "port?");
  await post("8080", { paneId: "person:me", persona: "me", threadId: "b/port?", answers: true });
  await ask("b", "drop?", { toPersona: "human" });
  await post("disk is filling", { paneId: "b", persona: "b", toPersona: "human" });
  await board.claim({ session, paneId: "b", name: "src/a.ts" });

  const { stdout } = await run("digest");
  const [digest] = jsonLines(await run("digest --json"));

  expect(stdout).toMatch(/Needs you now \(1\)\n.* b asks #5: drop\?\n/);
  expect(stdout).toMatch(/Posts for you \(1\)\n.* #6 b: disk is filling\n/);
  expect(stdout).toMatch(/Died \(1\)\n.* crasher \(is back\)\n/);
  expect(stdout).toMatch(/for \d+s {2}waiter: Bash: make\n/);
  expect(stdout).toContain(`#2 lead: shipped ${ESCAPED_CONTROLS}\n`);
  expect(stdout).toMatch(/Other questions \(1\)\n.* #3 b: port\?\n.*└ #4 me: 8080\n/);
  expect(stdout).toMatch(/Claims held now \(1\)\n.* b: src\/a\.ts\n$/);
  const [blocked, done] = (await posts()).map(({ arrivedMs }) => arrivedMs);
  expect(digest.blocked.items).toContainEqual(
    expect.objectContaining({ paneId: "lead", times: 1, totalMs: done - blocked, ongoing: false }),
  );
  expect(jsonLines(await run("events --json")).map(({ kind }) => kind)).toEqual(
    expect.arrayContaining(["died", "blocked", "claimed"]),
  );
  expect(jsonLines(await run(`digest --json --since ${digest.nowMs + 1}`))).toMatchObject([
    { needs: { total: 1 }, died: { total: 0 }, done: { total: 0 }, questions: { total: 0 } },
  ]);
});

test("a busy fleet's digest is short, and says what it leaves out and what the record has lost", async ({
  scope,
}) => {
  const { run, post } = forgetfulSession(scope);
  for (const n of range(1, 30)) await post(`${n} ${"x".repeat(60_000)}`);
  await Promise.all(range(1, 200).map((n) => post(`job ${n}`, { paneId: `w${n}`, kind: "task-done" })));

  const { stdout } = await run("digest --since 1h");

  expect(stdout.split("\n").length).toBeLessThan(25);
  expect(stdout).toMatch(/Done \(200\).*… 190 more/s);
  expect(stdout).toContain("have expired or been deleted. Those that are left begin at");
});
