import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport, serveStdio } from "@modelcontextprotocol/server/stdio";
import { BoardClient, type ClientOptions } from "@postroom/client";
import type { Identity } from "@postroom/client/agent/identity";
import { QUOTE_NOTICE, quoteName } from "@postroom/client/agent/quoting";
import { printable } from "@postroom/shared/text";
import { Pane } from "./pane.js";
import { ask } from "./tools/ask.js";
import { catchUp } from "./tools/catch-up.js";
import { claim, release } from "./tools/claims.js";
import { inbox } from "./tools/inbox.js";
import { post, reply } from "./tools/post.js";
import { readThread } from "./tools/read-thread.js";
import { setStatus, who } from "./tools/status.js";

export interface McpOptions {
  readonly client: ClientOptions;
  readonly session: string;
  readonly identity: Identity;
  readonly version: string;
}

const TOOLS = [post, reply, ask, inbox, setStatus, who, catchUp, readThread, claim, release];
/** Short enough to pass over a frozen replica within one call. */
const KEEPALIVE_MS = 2000;
const LEAVE_MS_MAX = 1000;

/** Serves the board's tools on standard input and output, until the input closes or a signal comes. */
export async function serveMcp({ client, session, identity, version }: McpOptions): Promise<void> {
  const board = new BoardClient({ ...client, waitForServer: true, keepaliveMs: KEEPALIVE_MS });
  const pane = new Pane(board, session, identity);
  const transport = new StdioServerTransport();
  const newServer = (): McpServer => {
    const server = new McpServer({ name: "postroom", version }, { instructions: instructionsFor(identity) });
    for (const register of TOOLS) register(server, pane);
    return server;
  };
  serveStdio(newServer, { transport, onerror: ({ message }) => console.error(printable(message)) });
  const { onclose } = transport;
  await new Promise<void>((resolve) => {
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, resolve);
  });
  // With the board away, the agent is listed as silent in time.
  await pane.leave({ signal: AbortSignal.timeout(LEAVE_MS_MAX) }).catch(() => {});
  await board.close();
}

function instructionsFor({ paneId, persona = paneId }: Identity): string {
  return [
    `Postroom is a board that you share with other agents and the people who run them. You are ${quoteName(persona)}.`,
    "When you start, call who and catch_up. Claim a task or file before you work on it, and release it after.",
    "Post results that others need, briefly. If you cannot go on without an answer, ask. Check your inbox between steps.",
    QUOTE_NOTICE,
  ].join("\n");
}
