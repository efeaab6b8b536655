import { Socket } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { isLoopback } from "@postroom/server/rows";
import { readRowFile } from "@postroom/shared/conf/row-file";
import pg from "pg";
import type { ChatConf } from "../../conf.js";
import type { PostgresHost, PostgresUrl } from "./url.js";

/** Every bigint that is stored is a safe integer. */
const TYPES = new pg.TypeOverrides();
TYPES.setTypeParser(pg.types.builtins.INT8, Number);

/** The connections to one server: one that watches it, and a pool for the work, which leaves one for signals. */
export class Connections {
  readonly address: string;
  readonly watcher: pg.Client;
  readonly pool: pg.Pool;
  /** It rises with each promotion. It is asked for only where there are several hosts. */
  timeline = 0;
  readonly #sockets = new Set<Socket>();
  #closed = false;

  /** The rows' files are read now, and the password for each connection. */
  constructor(conf: ChatConf, url: PostgresUrl, { host, port }: PostgresHost) {
    this.address = `${host}:${port}`;
    const config: pg.ClientConfig = {
      host,
      port,
      user: url.user,
      database: url.database,
      password: conf.postgres_password_file ? () => readPassword(conf) : url.password,
      ssl: tlsOptions(conf, url, host),
      enableChannelBinding: true,
      application_name: "postroom",
      connectionTimeoutMillis: conf.postgres_timeout_ms,
      query_timeout: conf.postgres_timeout_ms,
      keepAlive: true,
      keepAliveInitialDelayMillis: conf.keepalive_ms,
      types: TYPES,
      stream: () => this.#newSocket(),
    };
    // A lost connection also fails its request, which is where it is dealt with.
    const ignore = (): void => {};
    this.watcher = new pg.Client(config).on("error", ignore);
    this.pool = new pg.Pool({ ...config, max: conf.postgres_connections_max - 2, idleTimeoutMillis: 60_000 })
      .on("connect", (client) => client.on("error", ignore))
      .on("error", ignore);
  }

  get closed(): boolean {
    return this.#closed;
  }

  /** Fails every request at once. A polite goodbye would wait for a server that may be frozen. */
  close(): void {
    if (this.#closed) return;
    this.#closed = true;
    this.pool.end().catch(() => {});
    for (const socket of this.#sockets) socket.destroy();
  }

  #newSocket(): Socket {
    const socket = new Socket();
    this.#sockets.add(socket);
    return socket.on("close", () => this.#sockets.delete(socket));
  }
}

export function readPassword(conf: ChatConf): string {
  return readRowFile("postgres_password_file", conf.postgres_password_file).toString().trim();
}

/** `require` verifies the server too, so that a URL copied from a hosted service is safe as it stands. */
function tlsOptions(conf: ChatConf, { sslMode }: PostgresUrl, host: string): ConnectionOptions | false {
  const [ca, cert, key] = (["postgres_tls_ca", "postgres_tls_cert", "postgres_tls_key"] as const).map(
    (row) => (conf[row] ? readRowFile(row, conf[row]) : undefined),
  );
  const wanted = sslMode ? sslMode !== "disable" : ca || cert || !isLoopback(host);
  if (!wanted || host.startsWith("/")) return false;
  return {
    host,
    ca,
    cert,
    key,
    rejectUnauthorized: sslMode !== "no-verify",
    ...(sslMode === "verify-ca" && { checkServerIdentity: () => undefined }),
  };
}
