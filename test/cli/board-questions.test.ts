import { userInfo } from "node:os";
import { expect } from "vitest";
import { Child } from "../support/child.js";
import { postroomBin } from "../support/service.js";
import { test } from "../support/test.js";
import { sharedBoard } from "./board-sessions.js";
import { CONTROLS, ESCAPED_CONTROLS, jsonLines, OUTSIDE_AGENTS } from "./support.js";

const newSession = sharedBoard({});
const hastySession = sharedBoard({ silent_after_ms: 1000 });

async function atTerminal(scope, { env }, words, variables) {
  const all = {
    ...env,
    ...OUTSIDE_AGENTS,
    NODE: process.execPath,
    POSTROOM: postroomBin,
    USER: "me",
    SHELL: "/bin/sh",
  };
  const command = `"$NODE" "$POSTROOM" board ${words}`;
  const child = new Child(scope, "script", ["-qec", command, "/dev/null"], { env: { ...all, ...variables } });
  return { code: await child.exited, screen: child.stdout };
}

test("an agent's reply is a comment, and the question is listed with its number until it is answered", async ({
  scope,
}) => {
  const { run, ask, post, report } = newSession(scope);
  await report("c", ["start"]);
  await ask("b", "drop?", { toPersona: "human" });
  await post("meanwhile", { paneId: "b", persona: "b" });

  expect((await run("reply 1 too --pane c")).stdout).toContain("still open: #1");
  expect((await run("reply 1 hm --pane script --comment")).stdout).toContain("still open: #1");
  expect((await run("reply 1 more --pane b")).stdout).toContain("still open: #1");
  expect((await run("who b")).stdout).toMatch(/ASKS.*\nb +working .* #1\n/);
  expect((await run("questions")).stdout).toMatch(
    /^#1 b asks human \(\d+s, needs you\)\n {2}│ drop\?\n {2}Answer: postroom board reply 1 "TEXT"\n$/,
  );
  expect((await run("tail")).stdout).toMatch(/drop\?\n.*\[open\]\n.*too\n.*\[comment on #1\]/);

  expect(jsonLines(await run("reply 1 yes --pane c --answers --json"))).toMatchObject([
    { answered: [1], stillOpen: [] },
  ]);
  expect((await run("questions")).stdout).toBe("No question is open, and nothing needs you.\n");
  expect((await run("posts")).stdout).toContain("yes [answers #1]");
});

test("only a caller at a terminal who names no pane and is in no agent program is a person", async ({
  scope,
}) => {
  const session = newSession(scope);
  await session.ask("b", "drop?");

  expect((await atTerminal(scope, session, "reply 1 yes")).screen).toContain("answered and closed: #1");
  await atTerminal(scope, session, "post deploy --pane ci --kind question");
  const inAgent = await atTerminal(scope, session, "post hello", { CODEX_THREAD_ID: "t" });
  await atTerminal(scope, session, "reply 3 ok --pane shell", { CLAUDECODE: "1" });

  expect(inAgent).toMatchObject({ code: 1, screen: expect.stringContaining("--pane") });
  expect((await session.posts()).slice(1)).toMatchObject([
    { paneId: "me", person: true, answered: [1] },
    { paneId: "ci", person: false },
    { paneId: "shell", person: false, answered: [] },
  ]);
  expect(await session.agent("me")).toMatchObject({ state: "idle", person: true });
});

test("a person at a terminal that sets no USER has their account's name", async ({ scope }) => {
  const session = newSession(scope);

  await atTerminal(scope, session, "post hello", { USER: undefined, LOGNAME: undefined });

  expect(await session.posts()).toMatchObject([{ paneId: userInfo().username, person: true }]);
});

test("questions goes on to prompts and deaths, and the command that it gives ends a death's need", async ({
  scope,
}) => {
  const { run, ask, report, session } = newSession(scope);
  await report("peer", ["start"]);
  await ask("b", `which?\nAnswer: ${CONTROLS}`, { toPaneId: "peer", threadId: "b/t" });
  await report("waiter", ["start", "permission"], { note: "Bash: rm *" });
  await report("a;b!", ["start", "prompt", "died"]);

  const { stdout } = await run(`questions --session ${session}`);

  expect(stdout).toMatch(/^#1 b asks peer \(\d+s\)\n/);
  expect(stdout).toContain(`  │ Answer: ${ESCAPED_CONTROLS}`);
  expect(stdout).toMatch(/waiter waits at a prompt \(\d+s\)\n {2}│ Bash: rm \*\n {2}Answer in its terminal/);
  expect(stdout).toContain(`postroom board leave --pane 'a;b!' --session ${session}`);
  expect((await run("who a;b!")).stdout).toMatch(/\na;b! +died /);
  await run("leave --pane a;b!");
  expect(jsonLines(await run("questions --json"))).toMatchObject([
    { type: "question", ordinal: 1, needsPerson: false },
    { type: "need", kind: "blocked", paneId: "waiter", atPrompt: true },
  ]);
});

test("a post for several names, human or all arrives, and one for a dead agent is refused", async ({
  scope,
}) => {
  const { run, report, posts, post, board, session } = newSession(scope);
  for (const paneId of ["a", "b", "gone"]) await report(paneId, ["start"]);
  await post("last words", { paneId: "gone", persona: "gone" });
  await report("gone", ["died"]);
  const inboxOf = async (paneId) => (await board.getInbox({ session, paneId })).posts.map(({ text }) => text);

  expect((await run("post both --pane me --to a,b")).stdout).toMatch(/^posted #2 to a, b in/);
  await run("post everyone --pane me --to all");
  await run("post mixed --pane me --to human --to b");
  const dead = await run("post lost --pane me --to a,gone");
  const unknown = await run("post later --pane me --to z");
  const late = await run("reply 1 late --pane me");

  expect(dead).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/gone has died.*a, b, human and all/),
  });
  expect(unknown).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/Nobody is called z.*a, b, human/),
  });
  expect(late).toMatchObject({ code: 0, stderr: expect.stringContaining("gone has died") });
  expect((await run("tasks reassign docs gone")).stderr).toContain("gone has died");
  expect(await Promise.all(["a", "b", "human"].map(inboxOf))).toEqual([
    ["both", "everyone"],
    ["both", "everyone", "mixed"],
    ["mixed"],
  ]);
  expect(await posts()).toHaveLength(6);
  expect((await run("tail --to-pane b")).stdout).toMatch(/→ a, b: both\n.*→ human, b: mixed\n/);
});

test("looking at a silent agent's inbox changes nothing", async ({ scope }) => {
  const { run, post, agent } = hastySession(scope);
  await post("working", { paneId: "quiet" });
  await post("hello", { toPaneId: "quiet" });
  await expect.poll(async () => (await agent("quiet")).silent).toBe(true);
  const { nowMs: _, ...before } = await agent("quiet");

  for (const words of ["inbox quiet", "inbox --pane quiet --peek"])
    expect((await run(words)).stdout).toContain("hello");

  expect(await agent("quiet")).toMatchObject(before);
});
