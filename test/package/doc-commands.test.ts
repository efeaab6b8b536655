// Runs the commands of chat-store's quick start in order, and compares what they print with the page.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "shell-quote";
import { expect } from "vitest";
import { postroom } from "../cli/support.js";
import { repoRoot } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";

const PAGE = readFileSync(join(repoRoot, "docs/chat-quick-start.md"), "utf8");
const STEPS = [...PAGE.matchAll(/^\$ npx postroom (.*)\n((?:[^$`].*\n)*)/gm)];

const withoutTimes = (text) => text.replaceAll(/\d{4}-\d\d-\d\d \d\d:\d\d:\d\d/g, "TIME");

test("the chat quick start's commands print what it shows, and a second tail prints nothing", async ({
  scope,
}) => {
  const { address } = await startService(scope, "chat-store");
  const run = (command) => postroom(scope, [...parse(command), "--address", address]);

  for (const [, command, shown] of STEPS) {
    const { code, stdout, stderr } = await run(command);
    expect(code, stderr).toBe(0);
    expect(withoutTimes(stdout), command).toBe(withoutTimes(shown));
  }

  const [, tail] = STEPS.at(-1);
  expect(await run(tail)).toMatchObject({ code: 0, stdout: "" });
});
