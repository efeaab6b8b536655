import { expect } from "vitest";
import { numbersIn, sharedFleets } from "../mcp/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { claimsOf, contextOf, HOOK, startProgram } from "./stand-in.js";

const newFleet = sharedFleets();
const ANN = { env: { POSTROOM_PANE: "ann" } };
const RM = { tool_name: "Bash", tool_input: { command: "rm -r\nbuild" } };
const NEEDS_RM = "needs permission in its terminal: Bash rm -r build";
const QUESTIONS = { questions: [{ question: "Which port?" }] };

/** Fires each event, and checks the state and the note that it leaves. */
async function expectStates(program, steps) {
  for (const [name, fields, state, note = ""] of steps) {
    expect(await program.fire(name, fields)).toBeUndefined();
    expect(await program.agent(), name).toMatchObject({ state, note });
  }
}

test("the state follows an agent through its turns, prompts and dialogs to its end", async ({ scope }) => {
  await expectStates(startProgram(scope, newFleet(scope), "claude"), [
    ["UserPromptSubmit", {}, "working"],
    ["PermissionRequest", RM, "blocked", NEEDS_RM],
    ["Notification", { notification_type: "permission_prompt", message: "Allow?" }, "blocked", NEEDS_RM],
    ["PostToolUse", { ...RM, tool_response: "}".repeat(300_000) }, "working"],
    [
      "PermissionRequest",
      { tool_name: "Edit", tool_input: { file_path: "/shop/a.ts" } },
      "blocked",
      "needs permission in its terminal: Edit /shop/a.ts",
    ],
    [
      "PermissionRequest",
      { tool_name: "AskUserQuestion", tool_input: QUESTIONS },
      "blocked",
      "asks in its terminal: Which port?",
    ],
    ["StopFailure", {}, "idle"],
    ["Notification", { notification_type: "auth_success" }, "idle"],
    ["SessionEnd", { reason: "other" }, "left"],
  ]);
});

test("Codex is blocked at its dialog for input, and idle after Esc", async ({ scope }) => {
  await expectStates(startProgram(scope, newFleet(scope), "codex"), [
    [
      "PreToolUse",
      { tool_name: "request_user_input", tool_input: QUESTIONS },
      "blocked",
      "asks in its terminal: Which port?",
    ],
    ["Interrupt", {}, "idle"],
  ]);
});

test("a subagent does not lift its agent's prompt, and keeps it working after its turn", async ({
  scope,
}) => {
  const running = { background_tasks: [{ id: "b", type: "subagent", status: "running" }] };
  await expectStates(startProgram(scope, newFleet(scope), "claude"), [
    ["PermissionRequest", RM, "blocked", NEEDS_RM],
    ["PostToolUse", { agent_id: "a", tool_name: "Edit" }, "blocked", NEEDS_RM],
    ["Stop", {}, "working"],
    ["SubagentStop", { agent_id: "a" }, "idle"],
    ["Stop", running, "working"],
    ["Stop", { background_tasks: [] }, "idle"],
  ]);
});

test("an agent that edits after it was done is working, and its claims end with its session", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const { board, session } = fleet;
  const ann = startProgram(scope, fleet, "claude", ANN);
  await ann.fire("UserPromptSubmit");
  for (const paneId of ["ann", "bob"]) await board.claim({ session, paneId, name: `${paneId}.ts` });
  await fleet.post("shipped", { paneId: "ann", persona: "ann", kind: "task-done" });

  await expectStates(ann, [
    ["PostToolUse", { tool_name: "mcp__postroom__post" }, "done", "shipped"],
    ["PostToolUse", { tool_name: "Edit" }, "working"],
    ["SessionEnd", { reason: "prompt_input_exit" }, "left"],
  ]);
  expect(await claimsOf(fleet)).toEqual(["bob bob.ts"]);
});

test("ten permission prompts at once are all shown, within the hook's own time", async ({ scope }) => {
  const fleet = newFleet(scope);
  const program = startProgram(scope, fleet, "codex");
  const command = HOOK.slice(0, -2);

  await Promise.all(range(1, 10).map(() => program.converse().fire("PermissionRequest", RM, { command })));

  expect((await fleet.agents()).map(({ note }) => note)).toEqual(Array(10).fill(NEEDS_RM));
});

test("of an agent's hooks that run at once, one prints a post", async ({ scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "claude", ANN);
  await fleet.post("hello", { toPaneId: "ann", person: true });

  const printed = (await Promise.all(range(1, 4).map(() => ann.fire("PostToolUse")))).filter(Boolean);

  expect(printed.map(contextOf)).toEqual([
    expect.stringMatching(/#1 from lead \(a person\) to you.*\n> hello/),
  ]);
  expect(await fleet.agents()).toHaveLength(2);
});

test.for([
  ["Chinese", "漢字".repeat(750)],
  ["quotation marks", '"'.repeat(1900)],
])(
  "of long posts in %s, only those that fit in 10,000 bytes are printed and marked read",
  async ([, text], { scope }) => {
    const fleet = newFleet(scope);
    const ann = startProgram(scope, fleet, "codex", ANN);
    for (const _ of range(1, 3)) await fleet.post(text, { toPaneId: "ann" });

    const output = await ann.fire("PostToolUse");

    const shown = numbersIn(contextOf(output));
    expect(Buffer.byteLength(JSON.stringify(output))).toBeLessThan(10_000);
    expect(contextOf(output)).toContain(`${3 - shown.length} more left out`);
    expect(await ann.agent()).toMatchObject({ readOrdinal: shown.at(-1) });
    expect(numbersIn(contextOf(await ann.fire("PostToolUse")))[0]).toBe(shown.length + 1);
  },
);

test.for([
  ["claude", { hookSpecificOutput: { hookEventName: "Stop" } }],
  ["codex", { decision: "block" }],
])("a post keeps %s going at a Stop, in its own way", async ([kind, shape], { scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, kind, ANN);
  await fleet.post("hello", { toPaneId: "ann" });

  expect(await ann.fire("PostToolUse", { agent_id: "a" })).toBeUndefined();
  expect(await ann.fire("Stop", { stop_hook_active: true, background_tasks: [] })).toBeUndefined();
  const output = await ann.fire("Stop", { stop_hook_active: false });

  expect(output).toMatchObject(shape);
  expect(contextOf(output)).toContain("> hello");
  expect(await ann.agent()).toMatchObject({ state: "working", unread: 0 });
});

test("an agent stays blocked on its question until the hook hands over the answer", async ({ scope }) => {
  const fleet = newFleet(scope);
  const ann = startProgram(scope, fleet, "claude", ANN);
  await ann.fire("UserPromptSubmit");
  await fleet.post("Which port?", { paneId: "ann", persona: "ann", kind: "blocked", threadId: "ann/1" });
  await fleet.post("I wonder too.", { threadId: "ann/1", replyTo: 1 });

  await ann.fire("PostToolUse", { tool_name: "mcp__postroom__ask" });
  expect(await ann.agent()).toMatchObject({ state: "blocked", unread: 0 });
  expect(contextOf(await ann.fire("SessionStart", { source: "compact" }))).toMatch(
    /You are ann.*open questions: #1/s,
  );

  await fleet.post("8080", { threadId: "ann/1", replyTo: 1, answers: true });
  expect(contextOf(await ann.fire("PostToolUse"))).toMatch(/answers #1.*\n> 8080/);
  expect(await ann.agent()).toMatchObject({ state: "working", note: "" });
});

test("a subagent's call of a board tool is marked as its own, and its agent's is left alone", async ({
  scope,
}) => {
  const ann = startProgram(scope, newFleet(scope), "claude");
  const call = { tool_name: "mcp__postroom__inbox", tool_input: { limit: 1 } };

  expect(await ann.fire("PreToolUse", call)).toBeUndefined();
  expect(await ann.fire("PreToolUse", { ...call, agent_id: "a" })).toEqual({
    hookSpecificOutput: { hookEventName: "PreToolUse", updatedInput: { limit: 1, postroom_subagent: "a" } },
  });
});
