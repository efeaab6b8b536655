import { appendFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { freePort, repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";
import { jsonLines, postroom, spawnPostroom } from "./support.js";

test("init, token new and serve set up both services behind a token", async ({ scope }) => {
  const cwd = scope.tempDir();
  const run = (words, env) => postroom(scope, words.split(" "), { cwd, env });
  const [chat, board] = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  await run("init");
  appendFileSync(join(cwd, "conf/chatstore.conf"), `listen|${chat}\nauth_tokens_file|conf/tokens\n`);
  appendFileSync(join(cwd, "conf/board.conf"), `listen|${board}\n`);
  writeFileSync(join(cwd, "conf/tokens"), "# no newline here");
  const token = (await run("token new app --level write --prefix a,b")).stdout.trim();

  const [again, twice, check] = await Promise.all([
    run("init"),
    run("token new app"),
    run("conf check board --json"),
  ]);
  expect(again.stdout).toContain("kept conf/chatstore.conf");
  expect(twice).toMatchObject({ code: 1, stdout: "" });
  expect(jsonLines(check)[0].settings).toContainEqual({
    row: "listen",
    value: board,
    origin: expect.stringMatching(/^conf\/board.conf:\d+$/),
  });
  expect(readFileSync(join(cwd, "conf/tokens"), "utf8")).not.toContain(token);

  const server = spawnPostroom(scope, ["serve"], { cwd });
  await server.printed(/"listening".*"listening"/s);
  const results = await Promise.all([
    run(`chat open a,b-1 --address ${chat}`, { POSTROOM_TOKEN: token }),
    run(`chat open a --address ${chat} --token ${token}`),
    run(`chat open a,b-2 --address ${chat}`),
    run("board stats", { POSTROOM_BOARD_ADDRESS: board }),
  ]);
  expect(results.map(({ stderr }) => stderr.split(":")[0])).toEqual([
    "",
    "FORBIDDEN",
    "UNAUTHENTICATED",
    expect.stringContaining("There is no session"),
  ]);
  expect(await server.kill("SIGTERM")).toBe(0);
});

test("a bad conf of the second service stops both before either starts", async ({ scope }) => {
  const cwd = scope.tempDir();
  const env = { POSTROOM_CHAT_STORE_LISTEN: "127.0.0.1:0", POSTROOM_BOARD_MAX_POSTS: "10MB" };

  for (const result of await Promise.all(
    [["serve"], ["conf", "check"]].map((args) => postroom(scope, args, { cwd, env })),
  )) {
    expect(result).toEqual({
      code: 1,
      stdout: "",
      stderr: expect.stringMatching(/^CONF_ROW_INVALID: .*max_posts.*\n$/),
    });
  }
  expect(existsSync(join(cwd, "data"))).toBe(false);
});

test("--version, --help and a slip of the keys each get a useful answer", async ({ scope }) => {
  const [version, help, slip] = await Promise.all(
    [["--version"], ["--help"], ["chat", "histroy"]].map((args) => postroom(scope, args)),
  );

  expect(version.stdout.trim()).toBe(
    JSON.parse(readFileSync(join(repoRoot, "package.json"), "utf8")).version,
  );
  expect(help.stdout).toContain("Examples:");
  expect(slip).toMatchObject({ code: 1, stderr: expect.stringContaining("Did you mean history?") });
});
