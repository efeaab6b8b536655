import { expect, test } from "vitest";
import { statusAfter } from "./rules.js";

const ASKED = { state: "blocked", note: "Which port?" };
const DONE = { state: "done", note: "shipped" };
const BUSY = { state: "working", note: "the lexer" };
const IDLE = { state: "idle", note: "" };
const PERMISSION = statusAfter({ name: "PermissionRequest", toolName: "Bash" }, BUSY);

const notice = (notificationType) => ({ name: "Notification", notificationType });

test.for([
  [{ name: "PreToolUse" }, [IDLE, PERMISSION], "working", [ASKED, DONE]],
  [{ name: "PostToolUse" }, [IDLE, PERMISSION, undefined], "working", [ASKED, DONE]],
  [{ name: "PostToolUse", toolName: "mcp__postroom__set_status" }, [PERMISSION], "working", [IDLE]],
  [{ name: "PostToolUse", isOfSubagent: true }, [PERMISSION], "working", [IDLE]],
  [{ name: "UserPromptSubmit" }, [IDLE, ASKED, DONE, PERMISSION], "working", [BUSY]],
  [{ name: "PermissionRequest" }, [BUSY, DONE], "blocked", [ASKED]],
  [notice("permission_prompt"), [BUSY], "blocked", [ASKED, PERMISSION]],
  [notice("idle_prompt"), [BUSY, PERMISSION], "idle", [ASKED, DONE]],
  [notice("auth_success"), [], "", [BUSY, undefined]],
  [{ name: "Stop" }, [BUSY, PERMISSION], "idle", [ASKED, DONE]],
  [{ name: "SubagentStop" }, [], "", [BUSY]],
  [{ name: "SessionStart", source: "resume" }, [DONE, undefined], "idle", [ASKED]],
  [{ name: "SessionStart", source: "compact" }, [], "", [BUSY]],
  [{ name: "SessionEnd" }, [BUSY, ASKED, DONE], "left", [undefined]],
])("%j changes only the states that it makes untrue", ([event, changed, state, kept]) => {
  for (const status of changed) expect(statusAfter(event, status)?.state).toBe(state);
  for (const status of kept) expect(statusAfter(event, status)).toBeUndefined();
});

test("an agent's own note outlasts its tool calls, and a permission's does not", () => {
  expect(statusAfter({ name: "PostToolUse" }, BUSY)).toEqual(BUSY);
  expect(PERMISSION.note).toMatch(/permission.*Bash/);
  expect(statusAfter({ name: "PostToolUse" }, PERMISSION).note).toBe("");
});
