import { expect } from "vitest";
import { say, startWithRoom } from "../client/support.js";
import { test } from "../support/test.js";
import { CONTROLS, commandsOf, ESCAPED_CONTROLS, jsonLines } from "./support.js";

test("titles, edits, conversations and seeks work from the command line", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  const run = commandsOf(scope, "chat", server);

  const opened = await run("open team --member alice --member bob --metadata Team --json");
  expect(jsonLines(opened)).toMatchObject([{ metadata: btoa("Team") }]);
  await chat.append(say("noon", { room: "team" }));
  await run("send team one --sender alice --replaces 1");
  const [update] = await Promise.all([
    run(`update team --msgs-cliff 9 --metadata ${CONTROLS}`),
    run("send team +1 --sender bob --silent"),
  ]);
  const [conversations, history, old, wrong] = await Promise.all(
    [
      "conversations bob --limit 1",
      "history team --since 1h --skip-deleted",
      "history team --until 2001-02-03",
      "history team --since 2026-02-31",
    ].map((words) => run(words)),
  );

  expect(update.stdout).toContain(`in 9 messages\nmetadata: ${ESCAPED_CONTROLS}\n`);
  expect(conversations.stdout).toMatch(
    /^ROOM +METADATA +BADGE +ACTIVE +LAST\nteam +\S+ +1 .* alice \(edited\): one\n$/,
  );
  expect(conversations.stdout).toContain(ESCAPED_CONTROLS);
  expect(history.stdout).toMatch(
    /alice \(edited in 2\): noon\n.*alice \(edits 1\): one\n.*bob \(silent\): \+1\n$/,
  );
  expect(old).toMatchObject({ code: 0, stdout: "" });
  expect(wrong).toMatchObject({ code: 1, stderr: expect.stringContaining("must be a date") });
});
