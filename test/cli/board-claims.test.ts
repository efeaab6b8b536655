import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/test.js";
import { sharedBoard } from "./board-sessions.js";
import { makeRepository } from "./repository.js";
import { jsonLines } from "./support.js";

const newSession = sharedBoard({});

test("every spelling of a file, in every worktree, is one claim, and another repository's is not", async ({
  scope,
}) => {
  const { run, env } = newSession(scope);
  const [{ root, worktree, parent }, other] = [makeRepository(scope), makeRepository(scope)];
  const claim = (words, cwd, options) => run(`claim ${words} --pane b`, { cwd, ...options });
  const { stdout } = await run("claim cart.ts --pane a", { cwd: join(root, "src") });
  expect(stdout).toMatch(/^claimed src\/cart\.ts until .*, and on for as long as a is seen\n$/);

  const rivals = await Promise.all([
    claim("./src/../src/cart.ts", root),
    claim("lib/cart.ts", worktree),
    claim("free.ts src", root),
    claim(join(worktree, "src/cart.ts"), other.root),
    claim(`src/cart.ts --project ${root}`, parent),
  ]);

  for (const { code, stderr } of rivals)
    expect([code, stderr]).toEqual([1, expect.stringMatching(/CLAIM_HELD.*"a"/)]);
  expect(await claim("src/cart.ts", other.root)).toMatchObject({ code: 0 });
  expect(await claim("src/cart.ts", root, { env: { ...env, POSTROOM_PROJECT: "fork" } })).toMatchObject({
    code: 0,
  });
  expect((await run("claims", { cwd: root })).stdout).toMatch(
    /ENDS IN +PROJECT\n.* \d+m unless seen +fork\n/s,
  );
  expect(jsonLines(await run("claims --json --project ./", { cwd: worktree }))).toMatchObject([
    { paneId: "a" },
  ]);
  expect((await run("release lib/cart.ts --pane a", { cwd: worktree })).stdout).toBe(
    "released src/cart.ts\n",
  );
});

test("a name that is no path stays a name, and a doubtful claim is refused", async ({ scope }) => {
  const { run } = newSession(scope);
  const { root } = makeRepository(scope);
  const claim = (words) => run(`claim ${words} --pane a --json`, { cwd: join(root, "src") });
  const subjects = {
    deploy: { name: "deploy", files: [] },
    "feature/login": { name: "feature/login", files: [] },
    "v1.2": { name: "v1.2", files: [] },
    Makefile: { files: ["src/Makefile"] },
    "new.ts": { files: ["src/new.ts"] },
    "tidy --file LICENSE": { name: "tidy", files: ["src/LICENSE"] },
  };

  for (const [words, subject] of Object.entries(subjects))
    expect(jsonLines(await claim(words))).toMatchObject([{ project: root, ...subject }]);
  expect((await claim("one two")).stderr).toContain("a claim has one name");
  expect((await claim("*.ts")).stderr).toContain("is a pattern");
  expect((await claim("--file ../../outside")).stderr).toContain("is no path in the project");
});

test("a release finds the claim on a file that has gone, and names the project of one that is elsewhere", async ({
  scope,
}) => {
  const { run } = newSession(scope);
  const { root, parent } = makeRepository(scope);
  const cwd = join(root, "src");
  await run("claim Makefile --pane a", { cwd });
  await run("claim deploy --pane a", { cwd });
  rmSync(join(cwd, "Makefile"));

  expect((await run("release Makefile --pane a", { cwd })).stdout).toBe("released src/Makefile\n");
  expect(await run("release deploy --pane a", { cwd: parent })).toMatchObject({
    stdout: "nobody holds deploy\n",
    stderr: expect.stringContaining(`in the project ${root}`),
  });
});

test("a path that would protect nothing is refused with its right spelling", async ({ scope }) => {
  const { run } = newSession(scope);
  const { worktree: cwd } = makeRepository(scope);
  const commands = ["claim --pane a", "claim --pane a --file", "tasks add a --file"];

  const results = await Promise.all(
    commands.flatMap((words) =>
      ["src/cart.ts#L10", "shop/src/cart.ts"].map((path) => run(`${words} ${path}`, { cwd })),
    ),
  );

  for (const result of results)
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Give "src/cart.ts"') });
});
