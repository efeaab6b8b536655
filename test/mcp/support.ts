import { realpathSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { sessionOn, sharedBoard } from "../cli/board-sessions.js";
import { postroom } from "../cli/support.js";
import { postroomArgs } from "../support/postroom.js";

/** Outlasts a busy test machine. The tests of a board that is away leave it out. */
export const PATIENT = ["--timeout", "60"];

/** `postroom mcp` behind the SDK's client. `call` gives a result's text, and `fail` that of a tool error. */
export async function startMcp(
  scope,
  env,
  { cwd, command = process.execPath, args = postroomArgs("mcp", ...PATIENT), name = "test" } = {},
) {
  const client = new Client({ name, version: "1" });
  await client.connect(new StdioClientTransport({ command, args, env, cwd, stderr: "ignore" }));
  scope.defer(() => client.close());
  const expecting =
    (wantsError) =>
    async (tool, input = {}, { _meta, ...options } = {}) => {
      const { content, isError = false } = await client.callTool(
        { name: tool, arguments: input, _meta },
        options,
      );
      if (isError !== wantsError) throw new Error(`${tool} gave isError ${isError}: ${content[0].text}`);
      return content[0].text;
    };
  return { client, call: expecting(false), fail: expecting(true) };
}

/** One session of a board, with all the ways in which agents and people reach it. */
export function fleetOn(scope, service, session) {
  const place = sessionOn(scope, service, session);
  const { env } = place;
  return {
    ...place,
    mcp: (pane, options) =>
      startMcp(scope, { ...env, ...(pane && { POSTROOM_PANE: pane }), ...options?.env }, options),
    /** Runs the hook for one event, and gives what it printed, parsed. */
    async hook(pane, name, fields = {}, { cwd, env: more } = {}) {
      const input = JSON.stringify({ session_id: "s", hook_event_name: name, ...fields });
      const own = { ...env, POSTROOM_PANE: pane, CLAUDE_PROJECT_DIR: undefined, ...more };
      const { code, stdout, stderr } = await postroom(scope, ["board", "hook", ...PATIENT], {
        input,
        cwd,
        env: own,
      });
      if (code !== 0 || stderr) throw new Error(`the hook exited ${code}: ${stderr}`);
      return stdout ? JSON.parse(stdout) : undefined;
    },
  };
}

/** Starts one board for a file, and gives the function that makes a fleet in a new session of it. */
export const sharedFleets = (rows) => sharedBoard(rows, fleetOn);

/** As `fleetOn`, where the tools' agents and the typed client's lead all work in one project. */
export function crewOn(scope, service, session) {
  const fleet = fleetOn(scope, service, session);
  const project = realpathSync(scope.tempDir());
  const lead = { session, project, paneId: "lead" };
  return {
    ...fleet,
    project,
    mcp: (pane, options) => fleet.mcp(pane, { cwd: project, ...options }),
    plan: (...tasks) => fleet.board.addTasks({ ...lead, tasks }),
    take: (paneId, id) => fleet.board.takeTask({ ...lead, paneId, id, unseenMs: 0 }),
    update: (paneId, id, fields) => fleet.board.updateTask({ ...lead, paneId, id, ...fields }),
    task: async (id) => (await fleet.board.listTasks({ session, project, ids: [id] }).next()).value,
  };
}

/** The numbers of the posts that a result shows. */
export function numbersIn(text) {
  return [...text.matchAll(/^#(\d+) from /gm)].map(([, number]) => Number(number));
}
