import { expect } from "vitest";
import { all } from "../client/support.js";
import { numbersIn, sharedFleets } from "../mcp/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";

const newFleet = sharedFleets();

test("the state follows an agent from its start to its end, and nothing is printed", async ({ scope }) => {
  const fleet = newFleet(scope);
  const steps = [
    ["SessionStart", { source: "startup" }, "idle"],
    ["UserPromptSubmit", {}, "working"],
    ["PermissionRequest", { tool_name: "Bash" }, "blocked"],
    ["PostToolUse", { tool_name: "Bash", tool_response: "}".repeat(300_000) }, "working"],
    ["Stop", { stop_hook_active: false }, "idle"],
    ["SessionEnd", { reason: "other" }, "left"],
  ];

  for (const [name, fields, state] of steps) {
    expect(await fleet.hook("ann", name, fields)).toBeUndefined();
    expect(await fleet.agents()).toMatchObject([{ paneId: "ann", persona: "ann", state }]);
  }
});

test("an agent's claims end with its session, and nobody else's do", async ({ scope }) => {
  const { board, session, hook } = newFleet(scope);
  for (const paneId of ["ann", "bob"]) await board.claim({ session, paneId, name: `${paneId}.ts` });

  await hook("ann", "SessionStart");
  await hook("ann", "SessionEnd");

  expect(await all(board.listClaims({ session }))).toMatchObject([{ name: "bob.ts" }]);
});

test("unread posts are handed over once, and only where the model reads them", async ({ scope }) => {
  const fleet = newFleet(scope);
  for (const n of range(1, 5)) await fleet.post(`é${n}`.repeat(2000), { toPersona: "tester", kind: "task" });
  const hook = (name, fields) => fleet.hook("ann", name, fields, { env: { POSTROOM_PERSONA: "tester" } });

  expect(await hook("Notification", { notification_type: "idle_prompt" })).toBeUndefined();
  expect(await hook("PostToolUse", { agent_id: "a subagent" })).toBeUndefined();
  expect(await fleet.agent("ann")).toMatchObject({ unread: 5 });

  const { hookEventName, additionalContext } = (await hook("PostToolUse")).hookSpecificOutput;
  expect(hookEventName).toBe("PostToolUse");
  expect(additionalContext).toMatch(/#1 from lead to tester, kind task, \d+s ago:\n> é1é1.*2 more left out/s);
  expect(additionalContext.length).toBeLessThan(10_000);
  expect(await fleet.agent("ann")).toMatchObject({ readOrdinal: 3 });

  expect(await hook("Stop", { stop_hook_active: true })).toBeUndefined();
  const { decision, reason } = await hook("Stop", { stop_hook_active: false });
  expect([decision, numbersIn(reason)]).toEqual(["block", [4, 5]]);
  expect(await fleet.agent("ann")).toMatchObject({ state: "working", unread: 0 });
});

test("an open question keeps the agent blocked until the hook hands over its answer", async ({ scope }) => {
  const fleet = newFleet(scope);
  await (await fleet.mcp("ann")).call("ask", {
    text: `Which\nport? ${"Please. ".repeat(50)}`,
    wait_seconds: 0,
  });
  await fleet.post("something else", { toPaneId: "ann" });

  await fleet.hook("ann", "PostToolUse", { tool_name: "mcp__postroom__ask" });
  await fleet.hook("ann", "Stop");
  expect(await fleet.agent("ann")).toMatchObject({ state: "blocked", unread: 0 });

  await fleet.post("8080", { threadId: (await fleet.posts())[0].threadKey, replyTo: 1 });
  expect((await fleet.hook("ann", "PostToolUse")).hookSpecificOutput.additionalContext).toMatch(
    /answers #1.*\n> 8080/,
  );
  expect(await fleet.agent("ann")).toMatchObject({ state: "working", note: "" });
});
