import { AsyncLocalStorage } from "node:async_hooks";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { isIP, type Socket } from "node:net";
import { unescape as percentDecoded } from "node:querystring";
import { readRowFile } from "@postroom/shared/conf/row-file";
import { messageOf } from "@postroom/shared/text";
import { type ConnectionOptions, connect, credsAuthenticator, ErrorCode, type NatsConnection } from "nats";
import type { BrokerConf } from "../conf.js";

/** The system's codes, such as ECONNREFUSED, and the library's for a dial that was cut off. */
const ABSENT = /^(E(?!RR_)[A-Z_]+|CONNECTION_\w+|DISCONNECT)$/;
const NEW_SOCKETS = "net.client.socket";

/** Something answered at the address, and did not accept our credentials or TLS, or we did not accept its. */
export class TurnedAway extends Error {}

/** Makes one connection to one broker. It never reconnects, since a `Link` chooses the next broker. */
export async function dial(conf: BrokerConf, url: URL, name: string): Promise<NatsConnection> {
  const failed = new AbortController();
  const options = optionsOf(conf, url, name, failed.signal);
  try {
    return await withSocketsUntil(failed.signal, () => connect(options));
  } catch (error) {
    failed.abort();
    throw dialError(conf, error);
  }
}

/**
 * The library leaves a socket open if its dial times out before the greeting, and has no way to close it. A
 * frozen broker would cost a socket for each dial, so those that `open` makes are destroyed at the signal.
 */
async function withSocketsUntil<T>(signal: AbortSignal, open: () => Promise<T>): Promise<T> {
  const opening = new AsyncLocalStorage<true>();
  const own = (message: unknown): void => {
    const { socket } = message as { socket: Socket };
    if (opening.getStore()) signal.addEventListener("abort", () => socket.destroy());
  };
  subscribe(NEW_SOCKETS, own);
  try {
    return await opening.run(true, open);
  } finally {
    unsubscribe(NEW_SOCKETS, own);
    opening.disable();
  }
}

function dialError(conf: BrokerConf, error: unknown): Error {
  const { code = "" } = error as { code?: string };
  if (code === ErrorCode.Timeout) {
    const hint = "; a broker that starts with the TLS handshake needs nats_tls_handshake_first|true";
    return new Error(`no greeting within nats_timeout_ms${conf.nats_tls_handshake_first ? "" : hint}`);
  }
  if (code === ErrorCode.ServerOptionNotAvailable)
    return new TurnedAway("TLS is asked for, and the broker does not offer it");
  return ABSENT.test(code) ? new Error(code) : new TurnedAway(messageOf(error));
}

/** The files are read for each dial, so that renewed ones are used without a restart. */
function optionsOf(conf: BrokerConf, url: URL, name: string, failed: AbortSignal): ConnectionOptions {
  const login = conf.nats_url.find(({ username }) => username);
  const [urlUser, urlPassword] = [login?.username, login?.password].map((part) => percentDecoded(part ?? ""));
  const user = conf.nats_user || (urlPassword && urlUser);
  const token = conf.nats_token || (!urlPassword && urlUser);
  return {
    name,
    servers: url.host,
    // The system resolves the name. The library's own queries would pass over the hosts file.
    resolve: false,
    reconnect: false,
    ignoreClusterUpdates: true,
    timeout: conf.nats_timeout_ms,
    // A broker is given up when its pings have gone unanswered for longer than a request may.
    pingInterval: conf.nats_probe_ms,
    maxPingOut: Math.max(2, Math.ceil(conf.nats_timeout_ms / conf.nats_probe_ms)),
    ...(user && { user, pass: conf.nats_password || urlPassword }),
    ...(token && { token }),
    ...(conf.nats_creds_file && {
      authenticator: credsAuthenticator(readRowFile("nats_creds_file", conf.nats_creds_file)),
    }),
    ...(asksForTls(conf) && { tls: tlsOptionsOf(conf, url, failed) }),
  };
}

function asksForTls(conf: BrokerConf): boolean {
  const byRow = conf.nats_tls_ca || conf.nats_tls_cert || conf.nats_tls_handshake_first;
  return Boolean(byRow) || conf.nats_url.some(({ protocol }) => protocol === "tls:");
}

/** The library hands these on to `tls.connect`. Without `host`, it checks an IP address's certificate for localhost. */
function tlsOptionsOf(conf: BrokerConf, url: URL, signal: AbortSignal): ConnectionOptions["tls"] {
  const pem = (row: "nats_tls_ca" | "nats_tls_cert" | "nats_tls_key"): string | undefined =>
    conf[row] ? readRowFile(row, conf[row]).toString() : undefined;
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const forNode = { host, servername: isIP(host) ? "" : host, signal };
  return {
    ...forNode,
    handshakeFirst: conf.nats_tls_handshake_first,
    ca: pem("nats_tls_ca"),
    cert: pem("nats_tls_cert"),
    key: pem("nats_tls_key"),
  };
}
