import { BlockList, isIP } from "node:net";
import type { Conflict } from "@postroom/shared/conf/load";
import {
  address,
  type ConfOf,
  flag,
  milliseconds,
  natsUrls,
  oneOf,
  optionalAddress,
  optionalPath,
  optionalText,
  type RowType,
  whole,
} from "@postroom/shared/conf/values";

/** What a gRPC client accepts by default, less room for the fields around a payload. */
export const PAYLOAD_BYTES_MAX = 4 * 1024 * 1024 - 16 * 1024;

/** The size of something that must fit in one response. */
export const payloadBytes: RowType<number> = whole(
  1,
  PAYLOAD_BYTES_MAX,
  "or a default gRPC client, which accepts 4 MiB, could not read it back",
);

/** The rows that every service has. conf/defaults/ explains each. */
export const serverRows = {
  listen: address,
  log_level: oneOf("debug", "info", "warn", "error"),
  metrics_listen: optionalAddress,
  tls_cert: optionalPath,
  tls_key: optionalPath,
  tls_client_ca: optionalPath,
  auth_tokens_file: optionalPath,
  allow_unauthenticated: flag,
  request_bytes_max: whole(1024, 2 ** 30),
  streams_max: whole(),
  calls_max: whole(),
  page_size_default: whole(),
  page_size_max: whole(),
  page_bytes_max: payloadBytes,
  send_bytes_max: whole(),
  receive_bytes_max: whole(),
  working_bytes_max: whole(),
  stall_ms: milliseconds,
  keepalive_ms: milliseconds,
  keepalive_timeout_ms: milliseconds,
  shutdown_grace_ms: milliseconds,
};

/** The rows that say how to reach NATS. */
export const brokerRows = {
  nats_url: natsUrls,
  nats_replicas: whole(1, 5),
  nats_user: optionalText,
  nats_password: optionalText,
  nats_token: optionalText,
  nats_creds_file: optionalPath,
  nats_tls_ca: optionalPath,
  nats_tls_cert: optionalPath,
  nats_tls_key: optionalPath,
  nats_tls_handshake_first: flag,
  nats_jetstream_domain: optionalText.refine(
    (text) => /^[^\s.*>]*$/.test(text),
    "must be one word, with no dot, space, * or >",
  ),
  nats_inbox_prefix: optionalText.refine(
    (text) => /^[^\s.*>]+(\.[^\s.*>]+)*$/.test(text),
    "must be a subject with no wildcard and no last dot, such as _INBOX_board",
  ),
  nats_timeout_ms: milliseconds,
  nats_retry_ms: milliseconds,
  nats_probe_ms: milliseconds,
};

export type ServerRows = typeof serverRows;
export type ServerConf = ConfOf<ServerRows>;

/** For each pair whose first row is set, the second must be set too. */
export function unmetNeeds<Conf>(
  conf: Conf,
  needs: ReadonlyArray<readonly [keyof Conf & string, keyof Conf & string]>,
): Conflict[] {
  return needs
    .filter(([row, needed]) => conf[row] && !conf[needed])
    .map(([row, needed]) => ({ row, problem: `is set, so ${needed} must be set too` }));
}

export function brokerConflicts(conf: ConfOf<typeof brokerRows>): Conflict[] {
  return unmetNeeds(conf, [
    ["nats_tls_cert", "nats_tls_key"],
    ["nats_tls_key", "nats_tls_cert"],
    ["nats_password", "nats_user"],
  ]);
}

export function serverConflicts(conf: ServerConf): Conflict[] {
  const conflicts = unmetNeeds(conf, [
    ["tls_cert", "tls_key"],
    ["tls_key", "tls_cert"],
    ["tls_client_ca", "tls_cert"],
  ]);
  const guarded = conf.auth_tokens_file || conf.tls_client_ca || conf.allow_unauthenticated;
  if (!guarded && !isLoopback(conf.listen.host)) {
    conflicts.push({
      row: "listen",
      problem:
        "reaches beyond loopback; set auth_tokens_file or tls_client_ca, or allow_unauthenticated|true",
    });
  }
  return conflicts;
}

export function isLoopback(host: string): boolean {
  const ip = host.replace(/^\[|\]$/g, "");
  if (!isIP(ip)) return host === "localhost";
  const loopback = new BlockList();
  loopback.addSubnet("127.0.0.0", 8);
  loopback.addAddress("::1", "ipv6");
  return loopback.check(ip, isIP(ip) === 6 ? "ipv6" : "ipv4");
}
