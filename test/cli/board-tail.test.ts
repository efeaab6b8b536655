import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { sharedBoard } from "./board-sessions.js";
import { drawing, jsonLines } from "./support.js";

const newSession = sharedBoard();

test("tail folds long posts and threads, says so, and unfolds them when asked", async ({ scope }) => {
  const { run, post } = newSession(scope);
  await post(range(1, 30).join("\n"), { threadId: "lead/t" });
  for (const n of range(1, 12)) await post(`step ${n}`, { threadId: "lead/t" });
  await post("x".repeat(1000));

  const [folded, full, thread] = await Promise.all(
    ["tail", "tail --full", "tail --thread 5"].map((words) => run(words)),
  );

  expect(folded.stdout).toMatch(/ 8\n.*… 22 more lines\n.*├─ … 7 earlier replies\n.* #9 .*step 8\n/);
  expect(folded.stdout).toMatch(/x\n +… 200 more characters\n\n.*14 posts.*--full unfolds\n$/);
  for (const { stdout } of [full, thread]) expect(stdout).toMatch(/^(?!.*…).* 30\n[^\n]*step 1\n/s);
});

test("a pane is drawn under its registered name, and a tab as indentation", async ({ scope }) => {
  const { run, post, board, session } = newSession(scope);
  const paneId = "b9518d62-0c1e";
  await board.register({ session, paneId, persona: "ann" });
  await post("if (a)\r\n\tb\t// c", { paneId, persona: "", kind: "k" });
  await post("thanks", { toPaneId: paneId, kind: "k" });

  const [tail, table, json] = await Promise.all(["tail", "posts", "tail --json"].map((words) => run(words)));

  expect(drawing(tail.stdout).split("\n").slice(0, 3)).toEqual([
    "00:00:00 #1 ● ann   k if (a)",
    "                          b   // c",
    "00:00:00 #2 ● lead  k → ann: thanks",
  ]);
  expect(table.stdout).toMatch(/^1 .* ann /m);
  expect(jsonLines(json)[0].root).toMatchObject({ paneId, text: "if (a)\r\n\tb\t// c" });
});

test("a narrowed tail shows what matches under its root, and follows with the same filter", async ({
  scope,
}) => {
  const { run, spawn, post } = newSession(scope);
  const ann = { paneId: "b9518d62", persona: "ann", threadId: "lead/t" };
  await post("the plan", { threadId: "lead/t" });
  await post("mine", ann);
  await post("other", { threadId: "lead/t" });

  const [recent, future, json, bad] = await Promise.all(
    ["--since 1h", "--since 2999-01-01", "--pane b95 --json", "--since soon"].map((words) =>
      run(`tail ${words}`),
    ),
  );
  expect(recent.stdout).toContain("3 matching posts");
  expect(future.stdout).toContain("0 matching posts");
  expect(jsonLines(json)).toMatchObject([
    { provisional: false, root: { ordinal: 1 }, replies: [{ ordinal: 2 }] },
  ]);
  expect(bad).toMatchObject({ code: 1, stderr: expect.stringContaining("such as 1h") });

  const tail = spawn("tail -f --pane ANN");
  await tail.printed(/1 matching post/);
  await post("other", { threadId: "lead/t" });
  await post("again", ann);
  await tail.printed(/again\n/);
  expect(tail.stdout).toMatch(/^(?!.*other).*#1 ● lead +the plan\n[^\n]*#2 └─ ann +mine/s);
});

test("--last holds for a followed tail in JSON", async ({ scope }) => {
  const { spawn, post } = newSession(scope);
  for (const name of ["a", "b", "a", "b"]) await post(name, { threadId: `lead/${name}` });
  const tail = spawn("tail -f -n 1 --json");
  await tail.printed(/caught_up.*\n/);

  await post("live", { threadId: "lead/a" });
  await tail.printed(/live.*\n/);

  expect(jsonLines(tail).map(({ type, post }) => post?.ordinal ?? type)).toEqual([
    "roster",
    2,
    4,
    "caught_up",
    5,
  ]);
});

test("a sender sees that a post was read, in a followed tail and in a later one", async ({ scope }) => {
  const { run, spawn, post, board, session } = newSession(scope);
  await board.register({ session, paneId: "p1", persona: "ann" });
  await post("first", { toPaneId: "p1" });
  const tail = spawn("tail -f");
  await tail.printed(/→ ann: first.*1 thread/s);
  await post("second", { toPersona: "ann" });
  await post("third", { toPaneId: "p1" });
  await tail.printed(/third/);

  await board.markRead({ session, paneId: "p1", ordinal: 2 });

  await tail.printed(/✓ ann has read #1\n.*✓ ann has read #2\n$/);
  expect((await run("tail")).stdout).toMatch(/ann \(read\): first.*ann \(read\): second.*ann: third/s);
});

test("a mistyped session is named as such, with the nearest, by every command that reads", async ({
  scope,
}) => {
  const [fleet, typo, quiet] = ["fleet", "flet", "quiet"].map((name) => newSession(scope, name));
  await fleet.post("hello");
  await quiet.board.register({ session: "quiet", paneId: "p1" });
  const stderr = 'There is no session "flet"; the nearest is "fleet".\n';

  for (const words of ["tail --json", "who --json"])
    expect(await typo.run(words)).toEqual({ code: 0, stdout: "", stderr });
  expect(await quiet.run("tail")).toMatchObject({ code: 0, stderr: "" });
});

test("posts are found by words that are apart, and by either side of an exchange", async ({ scope }) => {
  const { run, post } = newSession(scope);
  await post("the token has expired", { paneId: "ann", persona: "ann" });
  await post("renew the token", { toPaneId: "ann" });
  await post("something else");

  const found = await Promise.all(
    ["--search expired\tANN", "--with ann"].map((words) => run(`posts --json ${words}`)),
  );

  expect(found.map((output) => jsonLines(output).map(({ ordinal }) => ordinal))).toEqual([[1], [1, 2]]);
});
