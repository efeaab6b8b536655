import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { sessionOn, sharedBoard } from "./board-sessions.js";
import { CONTROLS, jsonLines, spawnPostroom } from "./support.js";

const newSession = sharedBoard({});
const FOR_HUMAN = { paneId: "person:other", toPersona: "human" };

async function startNotify(scope, { env }, ...words) {
  const child = spawnPostroom(scope, ["board", "notify", ...words], { env, cwd: scope.tempDir() });
  await child.printed(/Watching/);
  return child;
}

const told = (child) => jsonLines(child).map(({ kind, text }) => `${kind} ${text}`);

test("each need and each post for human is told once, on standard input alone", async ({ scope }) => {
  const session = newSession(scope);
  const text = `$(touch x); "a"\n${CONTROLS}`;
  await session.post("too old", FOR_HUMAN);
  await session.ask("b", text, { threadId: "b/t" });
  const child = await startNotify(
    scope,
    session,
    "--",
    "sh",
    "-c",
    'cat; echo "args: $*" >&2',
    "sh",
    "--json",
    "-V",
    "hook",
  );

  await session.ask("b", "drop?", { toPersona: "human" });
  await session.report("waiter", ["start", "permission"], { note: "first" });
  await child.printed(/first/);
  await session.report("waiter", ["tool", "permission"], { note: "second" });
  await child.printed(/second/);
  await session.report("waiter", ["died"]);
  await session.post("for an agent", { toPaneId: "b" });
  await session.post("the end", FOR_HUMAN);
  await child.printed(/the end.*\n/);

  expect(told(child)).toEqual([
    `question ${text}`,
    "question drop?",
    "blocked first",
    "blocked second",
    "died ",
    "post the end",
  ]);
  expect(jsonLines(child)[1]).toEqual({
    kind: "question",
    session: session.session,
    paneId: "b",
    persona: "b",
    text: "drop?",
    ordinal: 3,
    sinceMs: (await session.posts())[2].arrivedMs,
    summary: "b asks #3: drop?",
  });
  expect(jsonLines(child)[0].summary).not.toMatch(/\p{Cc}/u);
  expect(child.stderr).toContain("args: --json -V hook\n");
  expect(await child.kill("SIGTERM")).toBe(143);
});

test("a silence is noticed, and neither a restart nor a delete repeats or misses anything", async ({
  scope,
}) => {
  const service = await startService(scope, "board", { silent_after_ms: 1000 });
  const session = sessionOn(scope, service);
  const working = { paneId: "quiet", state: "working", note: "thinking" };
  await session.board.setStatus(working);
  await session.post("stuck", { kind: "blocked" });
  // This sighting is not stored, so the restart forgets it.
  await session.board.setStatus(working);
  const child = await startNotify(scope, session, "--timeout", "1", "--", "cat");
  await child.printed(/silent/);

  child.signal("SIGSTOP");
  await session.post("before", FOR_HUMAN);
  await service.restart();
  await session.post("after", FOR_HUMAN);
  child.signal("SIGCONT");
  await child.printed(/"after"/);
  await session.board.deleteSession({ session: "default" });
  await session.post("afresh", FOR_HUMAN);
  await child.printed(/afresh.*\n/);

  expect(told(child)).toEqual([
    "question stuck",
    "silent thinking",
    "post before",
    "post after",
    "post afresh",
  ]);
});

test("a command that is missing, fails or hangs is reported, and gets the next notice and that one again", async ({
  scope,
}) => {
  const session = newSession(scope);
  const file = join(scope.tempDir(), "tell");
  const child = await startNotify(scope, session, "--run-timeout", "2s", "--", file);
  await session.post("unheard", FOR_HUMAN);
  await child.printed(/There is no program.*could not be run.*unheard/s);
  const script = `read -r line
    case "$line" in
      *fail*) mkdir failed 2>/dev/null && exit 3;;
      *hang*) mkdir hung 2>/dev/null && sleep 600;;
    esac
    echo "$line"`;
  writeFileSync(file, `#!/bin/sh\n${script}\n`, { mode: 0o755 });

  for (const text of ["fail", "hang", "fine"]) await session.post(text, FOR_HUMAN);
  for (const text of ["fine", "unheard", "fail", "hang"]) await child.printed(new RegExp(`"${text}".*\n`));
  // The output closes only if the sleep, which shares it, has been killed too.
  await child.kill("SIGTERM");

  expect(told(child).sort()).toEqual(["post fail", "post fine", "post hang", "post unheard"]);
  expect(child.stderr).toMatch(/ended with 3, and is tried again in 5s.*fail\n/);
  expect(child.stderr).toMatch(/killed after 2s.*hang\n/);
});

test("a failed notice is told while its need lasts, or when that comes back", async ({ scope }) => {
  const session = newSession(scope);
  const mended = join(scope.tempDir(), "mended");
  await session.report("asker", ["start"]);
  await session.ask("asker", "returns");
  await session.report("waiter", ["start", "permission"], { note: "ends" });
  await session.ask("b", "lasts");
  const child = await startNotify(scope, session, "--", "sh", "-c", 'test -e "$0" && cat', mended);

  await session.report("asker", ["disconnect"]);
  await session.report("waiter", ["tool"]);
  writeFileSync(mended, "");
  await child.printed(/"lasts".*\n/);
  expect(told(child)).toEqual(["question lasts"]);

  await session.report("asker", ["start"]);
  await child.printed(/"returns".*\n/);
  expect(told(child)).toEqual(["question lasts", "question returns"]);
});

test("a failed notice is not told if its need has ended while another's command ran", async ({ scope }) => {
  const session = newSession(scope);
  await session.report("waiter", ["start", "permission"], { note: "ends" });
  const script = `read -r line
    mkdir failed 2>/dev/null && exit 3
    echo "$line"
    case "$line" in *hang*) mkdir hung 2>/dev/null && sleep 600;; esac
    true`;
  // The first notice falls due while the second hangs.
  const child = await startNotify(scope, session, "--run-timeout", "6s", "--", "sh", "-c", script);
  await session.post("hang", FOR_HUMAN);
  await child.printed(/"hang".*\n/);

  await session.report("waiter", ["tool"]);

  await expect.poll(() => told(child)).toHaveLength(2);
  expect(told(child)).toEqual(["post hang", "post hang"]);
});
