import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, expect, test, vi } from "vitest";
import { projectAt, projectFileOf } from "./project.js";

const root = realpathSync(mkdtempSync(join(tmpdir(), "projects-")));
const at = (path: string): string => join(root, path);
afterAll(() => rmSync(root, { recursive: true }));
beforeEach(() => void vi.stubEnv("POSTROOM_PROJECT", "").stubEnv("CLAUDE_PROJECT_DIR", ""));
afterEach(() => void vi.unstubAllEnvs());

function git(folder: string, ...args: string[]): void {
  const identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"];
  const env = { PATH: process.env.PATH, HOME: root };
  execFileSync("git", [...identity, ...args], { cwd: at(folder), env, stdio: "ignore" });
}

for (const name of ["shop", "blog", "notes"]) {
  mkdirSync(at(`${name}/src`), { recursive: true });
  writeFileSync(at(`${name}/src/cart.ts`), "");
}
for (const name of ["shop", "blog"]) {
  git(name, "init");
  git(name, "add", ".");
  git(name, "commit", "-m", "Start");
}
git("shop", "worktree", "add", "-b", "fix", at("shop fix"));
git("shop", "worktree", "add", ".claude/worktrees/x");
git("shop", "-c", "protocol.file.allow=always", "submodule", "add", at("blog"), "vendor/blog");
git(".", "clone", "--bare", "shop", "bare.git");
git("bare.git", "worktree", "add", at("one"));
git("bare.git", "worktree", "add", at("two"));
symlinkSync("shop", at("shortcut"));
symlinkSync("src", at("shop/lib"));
symlinkSync("src/cart.ts", at("shop/alias.ts"));
symlinkSync("lib/new/later.ts", at("shop/dangling.ts"));
symlinkSync("loop", at("shop/loop"));

const fileOf = (path: string, cwd = "shop") => projectFileOf(path, at(cwd), projectAt(at(cwd)));

test.for([
  ["shop/src", "shop", "shop"],
  ["shortcut/lib", "shop", "shop"],
  ["shop fix/src", "shop fix", "shop"],
  ["shop/.claude/worktrees/x/src", "shop/.claude/worktrees/x", "shop"],
  ["one/src", "one", "bare.git"],
  ["notes", "notes", "notes"],
] as const)("%s is in the folder %s, of the project %s", ([cwd, folder, project]) => {
  expect(projectAt(at(cwd))).toEqual({ folder: at(folder), project: at(project) });
});

test.for([
  ["./src//cart.ts", "shop"],
  ["cart.ts", "shop/src"],
  ["../src/nowhere/../cart.ts", "shop/src"],
  ["lib/cart.ts", "shortcut"],
  ["alias.ts", "shop"],
  ["src/cart.ts", "shop fix"],
  ["../shop/src/cart.ts", "shop fix"],
  [".claude/worktrees/x/src/cart.ts", "shop"],
  ["../shortcut/src/cart.ts", "blog"],
  ["../shop fix/src/cart.ts", "notes"],
] as const)("%s from %s is the shop's src/cart.ts, and so is its absolute path", ([path, cwd]) => {
  const cart = { project: at("shop"), path: "src/cart.ts" };
  expect([fileOf(path, cwd), fileOf(`${at(cwd)}/${path}`, cwd)]).toEqual([cart, cart]);
});

test.for([
  ["lib/new/later.ts", "src/new/later.ts"],
  ["dangling.ts", "src/new/later.ts"],
  ["loop/a.ts", "loop/a.ts"],
  ["src/cart.ts/under", "src/cart.ts/under"],
  ["..dots", "..dots"],
  ["lib/**", "src/**"],
  ["src/", "src"],
  ["../shop fix", "."],
] as const)("%s is %s, whether or not it exists", ([path, expected]) => {
  expect(fileOf(path)).toEqual({ project: at("shop"), path: expected });
});

test("a file of another repository has that one's project", () => {
  expect(fileOf("../blog/README.md")).toEqual({ project: at("blog"), path: "README.md" });
  expect(fileOf("vendor/blog/a.md")).toEqual({ project: at("shop/vendor/blog"), path: "a.md" });
  expect(fileOf("../two/a.md", "one")).toEqual({ project: at("bare.git"), path: "a.md" });
});

test("outside git, only the caller's own folder is a project", () => {
  expect(fileOf("src/cart.ts", "notes")).toEqual({ project: at("notes"), path: "src/cart.ts" });
  expect(fileOf("../notes/src/cart.ts")).toBeUndefined();
  expect(fileOf("../notes-old/a.md", "notes")).toBeUndefined();
});

test("a blank or endless path is no file, and so not the whole project", () => {
  expect(["", " ", "a/".repeat(100_000)].map((path) => fileOf(path))).toEqual(Array(3).fill(undefined));
});

test("POSTROOM_PROJECT names the caller's repository in all its worktrees, and no other", () => {
  vi.stubEnv("POSTROOM_PROJECT", " acme/shop\r");
  expect(projectAt(at("shop fix/src"))).toEqual({ folder: at("shop fix"), project: "acme/shop" });
  expect(fileOf("../shop/a.md", "shop fix")).toEqual({ project: "acme/shop", path: "a.md" });
  expect(fileOf("../blog/a.md")).toEqual({ project: at("blog"), path: "a.md" });
});
