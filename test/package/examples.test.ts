import { expect } from "vitest";
import { Child } from "../support/child.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";

async function node(scope, ...args) {
  const child = new Child(scope, process.execPath, args, { cwd: repoRoot });
  expect(await child.exited, child.stderr).toBe(0);
  return child.stdout;
}

test("the demo shows a catch-up across a restart, and a plan from start to finish", async ({ scope }) => {
  const output = await node(scope, "examples/demo.js", "--fast");

  expect(output).toMatch(
    /1 {2}alice.*\n {2}2 {2}alice.*\n {2}3 {2}alice.*\n {2}caught up\n.*twice:\n {2}caught up/,
  );
  expect(output).toMatch(/is refused \S+expressions.ts.*hands it back.*reviewer +finishes parser/s);
  expect(output).toMatch(/crashes.*takes checker.*reads in its thread.*finishes checker/s);
  expect(output).toMatch(/All 8 tasks are done.*has lost task checker.*└─ \w+ +task-done/s);
});

test("the demo's plan ends done on the web page, which stays", async ({ scope }) => {
  const demo = new Child(scope, process.execPath, ["examples/demo.js", "--web", "--fast"], { cwd: repoRoot });
  scope.defer(() => demo.kill("SIGTERM"));
  const [, url, session] = await demo.printed(/(http:\S+\/)\?session=(\S+)\n.*All 8 tasks are done/s);

  const finishes = await fetch(`${url}api/posts`, {
    method: "POST",
    headers: { origin: new URL(url).origin, "content-type": "application/json" },
    body: JSON.stringify({ session, beforeOrdinal: 0, filter: { kind: "task-done" } }),
  });

  expect((await finishes.json()).items).toHaveLength(8);
  expect(await demo.kill("SIGINT")).toBe(0);
});

test("importing the package loads no server code", async ({ scope }) => {
  const hook = `
    import { writeSync } from "node:fs";
    export const load = (url, context, next) => (writeSync(1, url + "\\n"), next(url, context));`;
  const program = `
    import { register } from "node:module";
    register(${JSON.stringify(`data:text/javascript,${encodeURIComponent(hook)}`)});
    await import("postroom");`;

  const loaded = (await node(scope, "--input-type=module", "-e", program)).replaceAll(repoRoot, "/");

  expect(loaded).toContain("/packages/client/");
  expect(loaded).not.toMatch(/\/(services|packages\/(server|cli)|node_modules\/(lmdb|nats|pino|zod))\//);
});
