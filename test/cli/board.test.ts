import { expect } from "vitest";
import { boardClient } from "../client/support.js";
import { startNats } from "../support/nats-server.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { CONTROLS, commandsOf, drawing, ESCAPED_CONTROLS, jsonLines, spawnPostroom } from "./support.js";

async function startBoard(scope, rows) {
  const server = await startService(scope, "board", rows);
  return {
    server,
    run: commandsOf(scope, "board", server),
    board: boardClient(scope, { address: server.address }),
  };
}

test("tail draws threads as a tree, marks a provisional one, and counts what has gone", async ({ scope }) => {
  const { run, board } = await startBoard(scope, { max_posts: 4 });
  await board.post({ paneId: "old", text: "soon evicted" });
  await run("reply p1/plan early --pane p2 --persona bob --to-persona ann");
  await board.reply({ paneId: "p3", persona: "bob", threadId: "p9/lost", kind: "ask", text: CONTROLS });
  await run("post --pane p1 --persona ann --kind task --thread plan", { input: "two\nlines\n" });
  await board.reply({ paneId: "p1", persona: "ann", threadId: "p1/plan", kind: "done", text: "late" });

  const [plain, coloured, uncoloured, json] = await Promise.all([
    run("tail", { env: { FORCE_COLOR: "" } }),
    run("tail", { env: { FORCE_COLOR: "1" } }),
    run("tail", { env: { NO_COLOR: "1" } }),
    run("tail --json --last 1"),
  ]);

  expect(drawing(plain.stdout).split("\n")).toEqual([
    "            ◌ provisional: the root of p9/lost has not arrived",
    `00:00:00 #3 └─ bob (p3) ask   ${ESCAPED_CONTROLS}`,
    "00:00:00 #4 ● ann       task  two",
    "            │                 lines",
    "00:00:00 #2 ├─ bob (p2) reply → ann: early",
    "00:00:00 #5 └─ ann      done  late",
    "",
    "default: 4 posts from 3 panes in 2 threads · 1 provisional · 1 older post no longer shown",
    "",
  ]);
  expect(coloured.stdout).toContain("\x1b[32mdone");
  expect(uncoloured.stdout).toBe(plain.stdout);
  expect(jsonLines(json)).toMatchObject([{ key: "p1/plan", replies: [{ text: "early" }, { text: "late" }] }]);
});

test("a followed tail puts a live reply under a reminder of its thread", async ({ scope }) => {
  const { server, board } = await startBoard(scope);
  const me = { paneId: "p", persona: "ann", kind: "k" };
  const { threadId } = await board.startThread({ ...me, text: "the plan" });
  const tail = spawnPostroom(scope, ["board", "tail", "--follow", "--address", server.address]);
  await tail.printed(/1 thread/);

  for (const text of ["first", "second"]) await board.reply({ ...me, threadId, text });
  await tail.printed(/second\n/);

  expect(drawing(tail.stdout)).toContain(
    "            ┌ #1 ann: the plan\n00:00:00 #2 ├─ ann k first\n00:00:00 #3 ├─ ann k second\n",
  );
});

test("the roster, stats and stored posts of a session can be read", async ({ scope }) => {
  const { run } = await startBoard(scope);
  const env = { POSTROOM_SESSION: "night", POSTROOM_PANE: "p1", POSTROOM_PERSONA: "ann" };
  await Promise.all(["register", "post Hello --standalone"].map((words) => run(words, { env })));

  const [roster, stats, posts] = await Promise.all(
    ["roster --json", "stats", "posts --text hello --json"].map((words) => run(words, { env })),
  );

  expect(jsonLines(roster)).toMatchObject([{ paneId: "p1", persona: "ann" }]);
  expect(stats.stdout).toMatch(/^posts +1$/m);
  expect(jsonLines(posts)).toMatchObject([{ text: "Hello", threadId: "" }]);
});

test("tail shows a post that has left the view under its true root, and what it hides after a restart", async ({
  scope,
}) => {
  const nats = await startNats(scope, { sync: false });
  const { server, run, board } = await startBoard(scope, { max_posts: 3, nats_url: nats.url });
  const say = (text, threadId) => board.post({ paneId: "p", persona: "ann", kind: "k", text, threadId });
  for (const name of ["old", "plan"]) await say(name, `p/${name}`);
  for (const text of ["a", "b"]) await say(text);
  await say("I am blocked", "p/plan");
  const ending = "00:00:00 #2 ● ann  k plan\n00:00:00 #5 └─ ann k I am blocked\n\n";
  const footer = "default: 4 posts from 1 pane in 3 threads · 1 older post no longer shown";

  expect(drawing((await run("tail")).stdout)).toContain(`${ending}${footer}\n`);
  expect(jsonLines(await run("tail --json")).map(({ root }) => root.text)).toEqual(["plan", "a", "b"]);

  await server.restart();
  (await nats.connect()).publish("default.board.post", "{");
  await expect.poll(async () => (await board.getStats()).undecodable).toBe(1);
  const tail = spawnPostroom(scope, ["board", "tail", "--follow", "--address", server.address]);
  await tail.printed(/dropped\n/);
  await say("me too", "p/old");
  await tail.printed(/me too\n/);

  expect(drawing(tail.stdout)).toContain(
    `${ending}${footer} · 1 NATS message dropped\n            ┌ #1 ann: old\n00:00:00 #6 ├─ ann k me too\n`,
  );
});

test("a post that is made again with its --key is stored once", async ({ scope }) => {
  const { run } = await startBoard(scope);
  const post = async () => jsonLines(await run("post hi --pane p --to-persona Ann --key k1 --json"))[0];

  const first = await post();

  expect(await post()).toEqual({ ...first, accepted: false });
  expect(jsonLines(await run("posts --to-persona ann --json"))).toHaveLength(1);
});
