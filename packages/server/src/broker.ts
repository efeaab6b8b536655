import { randomInt } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { StartupError } from "@postroom/shared/startup-error";
import { messageOf } from "@postroom/shared/text";
import {
  type ConnectionOptions,
  connect,
  credsAuthenticator,
  ErrorCode,
  type NatsConnection,
  NatsError,
} from "nats";
import { readRowFile } from "./access/tls.js";
import type { ServerConf } from "./rows.js";

/** Older servers can let two writers win a compare-and-set, or acknowledge before their Raft log is flushed. */
const SAFE_VERSION = "2.10.23";
const DEFAULT_PORT = 4222;
const ABSENT = new Set<string>([ErrorCode.ConnectionRefused, ErrorCode.Timeout, ErrorCode.ConnectionTimeout]);

/**
 * Makes one attempt to reach a broker. The connection then reconnects for ever by itself. A broker that
 * answers and turns us away gives a StartupError; any other error is worth another attempt.
 */
export async function connectBroker(conf: ServerConf, name: string): Promise<NatsConnection> {
  const options = connectionOptions(conf, name);
  try {
    return await connectKeepingAll(options, conf.nats_url);
  } catch (error) {
    const absent =
      error instanceof NatsError ? ABSENT.has(error.code) : error instanceof Error && "syscall" in error;
    const problem = `cannot connect to nats_url ${options.servers}: ${messageOf(error)}`;
    throw absent ? new Error(problem) : new StartupError(problem);
  }
}

/**
 * The client library forgets for good each broker that fails ahead of its first connection. So when one
 * did, the connection is made again with the broker that answered at the front of the list.
 */
async function connectKeepingAll(options: ConnectionOptions, urls: readonly URL[]): Promise<NatsConnection> {
  const all = urls.map(({ hostname, port }) => `${hostname.toLowerCase()}:${port || DEFAULT_PORT}`);
  let first = randomInt(all.length);
  for (let attempt = 1; ; attempt++) {
    const servers = [...all.slice(first), ...all.slice(0, first)];
    const connection = await connect({ ...options, servers, noRandomize: true });
    const answered = all.indexOf(connection.getServer());
    if (answered === first || answered < 0 || attempt > all.length) return connection;
    await connection.close();
    first = answered;
  }
}

/** Calls `attempt` until it succeeds, throws a StartupError, or `signal` aborts. */
export async function untilBrokerAnswers<T>(
  conf: ServerConf,
  signal: AbortSignal,
  attempt: () => Promise<T>,
  onFailure: (problem: string) => void,
): Promise<T> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof StartupError) throw error;
      onFailure(messageOf(error));
      await delay(conf.nats_retry_ms, undefined, { signal });
    }
  }
}

/** Refuses a broker that is unsafe for `purpose`. */
export function requireSafeBroker({ info }: NatsConnection, purpose: string): void {
  const version = info?.version ?? "";
  if (version.localeCompare(SAFE_VERSION, "en", { numeric: true }) < 0) {
    throw new StartupError(
      `the broker is nats-server ${version}, and ${purpose} needs ${SAFE_VERSION} or later`,
    );
  }
}

function connectionOptions(conf: ServerConf, name: string): ConnectionOptions {
  const login = conf.nats_url.find((url) => url.username);
  const [urlUser, urlPassword] = [login?.username, login?.password].map((part) =>
    decodeURIComponent(part ?? ""),
  );
  const user = conf.nats_user || (urlPassword && urlUser);
  const token = conf.nats_token || (!urlPassword && urlUser);
  const pem = (row: "nats_tls_ca" | "nats_tls_cert" | "nats_tls_key"): string | undefined =>
    conf[row] ? readRowFile(row, conf[row]).toString() : undefined;
  const tls = conf.nats_tls_ca || conf.nats_tls_cert || conf.nats_url.some((url) => url.protocol === "tls:");
  return {
    name,
    servers: conf.nats_url.map((url) => url.host),
    // Only the listed brokers are dialled: an address that a broker advertises may bypass a proxy.
    ignoreClusterUpdates: true,
    timeout: conf.nats_timeout_ms,
    maxReconnectAttempts: -1,
    reconnectTimeWait: conf.nats_retry_ms,
    ignoreAuthErrorAbort: true,
    pingInterval: conf.nats_probe_ms,
    noAsyncTraces: true,
    ...(user && { user, pass: conf.nats_password || urlPassword }),
    ...(token && { token }),
    ...(conf.nats_creds_file && {
      authenticator: credsAuthenticator(readRowFile("nats_creds_file", conf.nats_creds_file)),
    }),
    ...(tls && { tls: { ca: pem("nats_tls_ca"), cert: pem("nats_tls_cert"), key: pem("nats_tls_key") } }),
  };
}
