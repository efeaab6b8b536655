import { expect } from "vitest";
import { Child } from "../support/child.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";

async function node(scope, ...args) {
  const child = new Child(scope, process.execPath, args, { cwd: repoRoot });
  expect(await child.exited, child.stderr).toBe(0);
  return child.stdout;
}

test("the demo shows a catch-up across a restart, and a thread", async ({ scope }) => {
  const output = await node(scope, "examples/demo.js");

  expect(output).toMatch(
    /1 {2}alice.*\n {2}2 {2}alice.*\n {2}3 {2}alice.*\n {2}caught up\n.*twice:\n {2}caught up/,
  );
  expect(output).toMatch(/└─ builder +done/);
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
