// A process that stands in for an agent program: it runs the hooks that a test fires, and can be killed.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { all } from "../client/support.js";
import { PATIENT } from "../mcp/support.js";
import { Child } from "../support/child.js";
import { postroomBin } from "../support/service.js";

export const HOOK = [process.execPath, postroomBin, "board", "hook", ...PATIENT];

const RUNS_COMMANDS = `process.on("message", ({ id, command: [file, ...args], input, env }) => {
  const options = { env: { ...process.env, ...env } };
  const child = child_process.execFile(file, args, options, (error, stdout, stderr) =>
    process.send({ id, result: { code: error?.code ?? 0, stdout, stderr } }));
  child.stdin.on("error", () => {}).end(input);
  process.send({ id, pid: child.pid });
})`;

/** What shows each program in its hooks' variables and events. */
const SIGNS = {
  claude: ({ conversation, pid, cwd }) => ({
    env: {
      CLAUDE_CODE_SESSION_ID: conversation,
      CLAUDE_PID: `${pid}`,
      CLAUDE_PROJECT_DIR: cwd,
      CLAUDE_CODE_SESSION_ATTENDED: "1",
      CLAUDE_CODE_ENTRYPOINT: "cli",
    },
  }),
  codex: ({ conversation, home }) => ({
    fields: { transcript_path: join(home, `rollout-${conversation}.jsonl`) },
  }),
  other: () => ({}),
};

/** The variables of an outer session, which every stand-in inherits. */
const STALE = {
  CLAUDE_CODE_SESSION_ID: "outer",
  CLAUDE_PID: `${process.pid}`,
  CLAUDE_PROJECT_DIR: "/elsewhere",
  CLAUDE_CODE_SESSION_ATTENDED: "0",
  CLAUDE_CODE_ENTRYPOINT: "sdk-cli",
};

export function repository(scope, name = "shop") {
  const folder = join(scope.tempDir(), name);
  mkdirSync(join(folder, ".git"), { recursive: true });
  return folder;
}

/** `kind` is "claude", "codex" or "other". The program has one conversation, and `converse` begins more. */
export function startProgram(scope, fleet, kind, { cwd = repository(scope), env } = {}) {
  const home = scope.tempDir();
  const own = { ...STALE, ...fleet.env, CLAUDE_CONFIG_DIR: home, TMPDIR: home, PATH: home, ...env };
  const stdio = ["ignore", "ignore", "inherit", "ipc"];
  const child = new Child(scope, process.execPath, ["-e", RUNS_COMMANDS], { cwd, env: own, stdio });
  const program = child.process.setMaxListeners(0);

  function spawn(command, input, variables) {
    const id = randomUUID();
    const told = (key) =>
      new Promise((resolve) =>
        program.on("message", (said) => said.id === id && said[key] && resolve(said[key])),
      );
    program.send({ id, command, input, env: variables });
    return { pid: told("pid"), ended: told("result") };
  }

  function converse(conversation = randomUUID()) {
    const signs = SIGNS[kind]({ conversation, pid: program.pid, cwd, home });
    const start = (name, fields, { command = HOOK, env: more } = {}) => {
      const event = { session_id: conversation, hook_event_name: name, cwd, ...signs.fields, ...fields };
      return spawn(command, JSON.stringify(event), { ...signs.env, ...more });
    };
    return {
      conversation,
      transcript: signs.fields?.transcript_path,
      /** Runs the hook, and gives what it printed, parsed. */
      async fire(name, fields, options) {
        const { code, stdout, stderr } = await start(name, fields, options).ended;
        if (code !== 0 || stderr) throw new Error(`the hook exited ${code}: ${stderr}`);
        return stdout ? JSON.parse(stdout) : undefined;
      },
      /** Starts a waiter, and gives promises of its `pid` and of how it `ended`. */
      arm: (name, fields, options) => start(name, fields, { ...options, command: [...HOOK, "--wake"] }),
    };
  }

  return {
    ...converse(),
    cwd,
    home,
    converse,
    spawn,
    kill: () => Promise.all([once(program, "exit"), child.signal("SIGKILL")]),
    agent: async () => (await fleet.agents()).find((agent) => agent.process.startsWith(`${program.pid}@`)),
    /** Writes the status file that Claude Code keeps. */
    setStatus(status) {
      mkdirSync(join(home, "sessions"), { recursive: true });
      const text = JSON.stringify({ status, statusUpdatedAt: Date.now() });
      writeFileSync(join(home, "sessions", `${program.pid}.json`), text);
    },
  };
}

/** The text that a hook's output gives the model. */
export const contextOf = (output) => output?.reason ?? output?.hookSpecificOutput.additionalContext ?? "";

export function isRunning(pid) {
  try {
    return !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/** Each claim as "<holder> <name>". */
export async function claimsOf({ board, session }) {
  return (await all(board.listClaims({ session }))).map(({ paneId, name }) => `${paneId} ${name}`);
}
