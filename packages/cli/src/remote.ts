import type { BoardClient, ChatClient } from "@postroom/client";
import { type Command, Option } from "commander";
import { interruption } from "./exit.js";
import { seconds } from "./parse.js";
import { clientOptions } from "./remote-flags.js";
import { giveUpWrites } from "./terminal/output.js";

export const REMOTE_HELP = `
A command fails at once if no server is there. Once a server has answered, it retries. --timeout may
have a fraction or be Infinity, and does not limit streams, exports, imports or other long work.
--json uses the field names of the typed client.`;

/** Adds RemoteFlags to a group of commands. They may stand before or after the subcommand. */
export function addRemoteFlags(
  group: Command,
  address: string,
  addressVariable: string,
  timeoutSeconds = 30,
): Command {
  const options = [
    new Option("--address <host:port>", "the server; commas between replicas")
      .env(addressVariable)
      .default(address),
    new Option("--token <token>", "a bearer token; the variable keeps it out of ps").env("POSTROOM_TOKEN"),
    ...tlsOptions(),
    new Option("--timeout <seconds>", "how long one call may take")
      .argParser(seconds)
      .default(timeoutSeconds),
    new Option("--json", "print JSON, one value a line"),
  ];
  for (const option of options) group.addOption(option);
  return group.configureHelp({ showGlobalOptions: true });
}

export function tlsOptions(): Option[] {
  return [
    new Option("--tls", "use TLS, trusting the public authorities (env: POSTROOM_TLS=true)"),
    new Option("--tls-ca <file>", "use TLS, trusting this authority").env("POSTROOM_TLS_CA"),
    new Option("--tls-cert <file>", "the certificate for mutual TLS").env("POSTROOM_TLS_CERT"),
    new Option("--tls-key <file>", "its key").env("POSTROOM_TLS_KEY"),
  ];
}

/** `signal` aborts on Ctrl-C or SIGTERM. */
type Work<Client> = (client: Client, call: { readonly signal: AbortSignal }) => Promise<void>;

// The client is loaded on demand, so that --help and the other commands start without it.
export async function withChat(group: Command, work: Work<ChatClient>): Promise<void> {
  const { ChatClient } = await import("@postroom/client");
  await use(new ChatClient(clientOptions(group.opts())), work);
}

export async function withBoard(group: Command, work: Work<BoardClient>): Promise<void> {
  const { BoardClient } = await import("@postroom/client");
  await use(new BoardClient(clientOptions(group.opts())), work);
}

async function use<Client extends { close(): Promise<void> }>(
  client: Client,
  work: Work<Client>,
): Promise<void> {
  const signal = interruption();
  signal.addEventListener("abort", () => giveUpWrites(signal.reason));
  try {
    await work(client, { signal });
  } finally {
    await client.close();
  }
}
