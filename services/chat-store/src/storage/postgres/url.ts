import type { RowType } from "@postroom/shared/conf/values";
import { z } from "zod";

const SSL_MODES = ["verify-full", "verify-ca", "require", "no-verify", "disable"] as const;
/** Hosted services put these in the URLs that they hand out. None changes what chat-store does. */
const IGNORED_PARAMETERS = ["target_session_attrs", "application_name", "connect_timeout", "pgbouncer"];
const PARAMETERS = ["sslmode", "channel_binding", "host", "port", "user", "password", ...IGNORED_PARAMETERS];
const DEFAULT_PORT = 5432;
/** `URL` cannot be used, as it takes no list of hosts. */
const SHAPE = /^postgres(?:ql)?:\/\/(?:([^:/?]*)(?::([^/?]*))?@)?([^/?@]*)(?:\/([^?@]*))?(?:\?(.*))?$/i;
const HOST = /^(?:\[([0-9a-f:.]+)\]|([^:\s]+))(?::(\d{1,5}))?$/i;

export interface PostgresHost {
  /** A name, an IP address, or the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
}

export interface PostgresUrl {
  readonly hosts: readonly PostgresHost[];
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly database: string | undefined;
  readonly sslMode: (typeof SSL_MODES)[number] | undefined;
}

/** The row postgres_url, which may be empty. */
export const postgresUrl: RowType<PostgresUrl | undefined> = z.string().transform((text, context) => {
  try {
    return text === "" ? undefined : parse(text);
  } catch (error) {
    context.addIssue(error instanceof URIError ? "must write each % as %25" : (error as Error).message);
    return z.NEVER;
  }
});

function parse(text: string): PostgresUrl {
  const match = SHAPE.exec(text);
  const [user, password, hostList, database] =
    match?.slice(1, 5).map((part) => part && decodeURIComponent(part)) ?? [];
  const parameters = new URLSearchParams(match?.[5]);
  if ([...parameters.keys()].some((name) => !PARAMETERS.includes(name)))
    throw new Error(
      `takes only the parameters ${PARAMETERS.join(", ")}; TLS files go in the postgres_tls_ rows`,
    );
  const hosts = (parameters.get("host") ?? hostList ?? "").split(",").map((entry) => {
    const [, ip, host = ip, portText = parameters.get("port") ?? DEFAULT_PORT] =
      HOST.exec(entry.trim()) ?? [];
    const port = Number(portText);
    if (!host || !(port >= 1 && port <= 65535))
      throw new Error(
        "must be like postgres://user@host:5432/database, with commas between hosts, and / and ? in a password as %2F and %3F",
      );
    return { host, port };
  });
  return {
    hosts,
    user: parameters.get("user") ?? (user || undefined),
    password: parameters.get("password") ?? (password || undefined),
    database: database || undefined,
    sslMode: sslModeOf(parameters),
  };
}

/** `pg` binds the channel where a server offers to, but cannot insist. A verified certificate stands in for that. */
function sslModeOf(parameters: URLSearchParams): PostgresUrl["sslMode"] {
  const mustBind = parameters.get("channel_binding")?.toLowerCase() === "require";
  const mode = parameters.get("sslmode")?.toLowerCase();
  if (mode === undefined) return mustBind ? "verify-full" : undefined;
  const sslMode = SSL_MODES.find((known) => known === mode);
  if (!sslMode) throw new Error(`sslmode must be one of ${SSL_MODES.join(", ")}`);
  if (mustBind && sslMode !== "verify-full" && sslMode !== "require")
    throw new Error("can have channel_binding=require only with sslmode=verify-full or require");
  return sslMode;
}
