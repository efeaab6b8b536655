import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { BoardClient, type ClientOptions } from "@postroom/client";
import type { GivenIdentity } from "@postroom/client/agent/identity";
import { QUOTE_NOTICE } from "@postroom/client/agent/quoting";
import { printable } from "@postroom/shared/text";
import { CODEX_CLIENT, starterOf } from "./callers.js";
import { Panes } from "./panes.js";
import { ask } from "./tools/ask.js";
import { catchUp } from "./tools/catch-up.js";
import { claim, release } from "./tools/claims.js";
import { inbox } from "./tools/inbox.js";
import { addTasks, tasks } from "./tools/plan.js";
import { post, reply } from "./tools/post.js";
import { readThread } from "./tools/read-thread.js";
import { setStatus } from "./tools/status.js";
import { takeTask } from "./tools/take-task.js";
import { updateTask } from "./tools/update-task.js";
import { who } from "./tools/who.js";

export interface McpOptions {
  readonly client: ClientOptions;
  readonly session: string;
  readonly identity: GivenIdentity;
  readonly version: string;
}

const TOOLS = [
  ...[post, reply, ask, inbox, setStatus, who, catchUp, readThread],
  ...[claim, release, addTasks, takeTask, updateTask, tasks],
];
/** Short enough to pass over a frozen replica within one call. */
const KEEPALIVE_MS = 2000;
const INSTRUCTIONS = [
  "Postroom is a board that you share with other agents and the people who run them.",
  "Start with who and catch_up. To work on a plan, repeat: take_task, work, update_task. Claim other files before you edit them.",
  "Where its hooks are set up, posts reach you as you work and wake you when idle, so end your turn rather " +
    "than poll. Otherwise check your inbox between steps.",
  QUOTE_NOTICE,
].join("\n");

/** Serves the board's tools on standard input and output, until the input closes or a signal comes. */
export async function serveMcp({ client, session, identity, version }: McpOptions): Promise<void> {
  const board = new BoardClient({ ...client, waitForServer: true, keepaliveMs: KEEPALIVE_MS });
  const starter = starterOf(identity);
  const panes = new Panes(board, session, starter);
  if (starter.conversation) panes.presence.follow(starter);
  const transport = new StdioServerTransport();
  const newServer = (): McpServer => {
    const server = new McpServer({ name: "postroom", version }, { instructions: INSTRUCTIONS });
    for (const register of TOOLS) register(server, panes);
    server.server.oninitialized = () => {
      // Codex's conversations share one process, so until a call names one, a pulse could be taken for another's.
      if (!starter.conversation && server.server.getClientVersion()?.name !== CODEX_CLIENT)
        panes.presence.follow(starter);
    };
    return server;
  };
  serveStdio(newServer, { transport, onerror: ({ message }) => console.error(printable(message)) });
  const { onclose } = transport;
  await new Promise<void>((resolve) => {
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
  });
  await panes.end();
  await board.close();
}
