import { unescape as percentDecoded } from "node:querystring";
import { readRowFile } from "@postroom/shared/conf/row-file";
import { messageOf } from "@postroom/shared/text";
import { type ConnectionOptions, credsAuthenticator, type NatsConnection } from "nats";
import { NatsConnectionImpl, setTransportFactory } from "nats/lib/nats-base-client/internal_mod.js";
import type { BrokerConf } from "../conf.js";
import { BrokerSocket } from "./socket.js";

/** The system's codes, such as ECONNREFUSED, and those for a dial that timed out or was cut off. */
const ABSENT = /^(E(?!RR_)[A-Z_]+|TIMEOUT|CONNECTION_\w+|DISCONNECT|ABORT_ERR)$/;

/** Something answered at the address, and did not accept our credentials or TLS, or we did not accept its. */
export class TurnedAway extends Error {}

/** Makes one connection to one broker. It never reconnects, so no two sockets can feed its parser. */
export async function dial(conf: BrokerConf, url: URL, name: string): Promise<NatsConnection> {
  const options = optionsOf(conf, url, name);
  setTransportFactory({ factory: () => new BrokerSocket() });
  try {
    return await NatsConnectionImpl.connect(options);
  } catch (error) {
    const { code = "" } = error as { code?: string };
    if (ABSENT.test(code)) throw new Error(code === "ABORT_ERR" ? "the connection was closed" : code);
    throw new TurnedAway(messageOf(error));
  }
}

/** The files are read for each dial, so that renewed ones are used without a restart. */
function optionsOf(conf: BrokerConf, url: URL, name: string): ConnectionOptions {
  const login = conf.nats_url.find(({ username }) => username);
  const [urlUser, urlPassword] = [login?.username, login?.password].map((part) => percentDecoded(part ?? ""));
  const user = conf.nats_user || (urlPassword && urlUser);
  const token = conf.nats_token || (!urlPassword && urlUser);
  const pem = (row: "nats_tls_ca" | "nats_tls_cert" | "nats_tls_key"): string | undefined =>
    conf[row] ? readRowFile(row, conf[row]).toString() : undefined;
  const tls =
    conf.nats_tls_ca || conf.nats_tls_cert || conf.nats_url.some(({ protocol }) => protocol === "tls:");
  return {
    name,
    servers: url.host,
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
    ...(tls && { tls: { ca: pem("nats_tls_ca"), cert: pem("nats_tls_cert"), key: pem("nats_tls_key") } }),
  };
}
