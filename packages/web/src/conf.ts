import { isLoopback } from "@postroom/server/rows";
import { type Conflict, loadConf, type Setting } from "@postroom/shared/conf/load";
import {
  address,
  type ConfOf,
  flag,
  milliseconds,
  oneOf,
  optionalPath,
  whole,
  wordList,
} from "@postroom/shared/conf/values";

/** conf/defaults/web.conf explains each. */
const rows = {
  listen: address,
  public_url: wordList
    .refine(
      (urls) => urls.every((url) => /^https?:\/\//i.test(url) && URL.canParse(url)),
      "must be links with commas between, such as https://board.example.com",
    )
    .transform((urls) => urls.map((url) => new URL(url))),
  log_level: oneOf("debug", "info", "warn", "error"),
  tls_cert: optionalPath,
  tls_key: optionalPath,
  tls_client_ca: optionalPath,
  allow_unauthenticated: flag,
  streams_max: whole(),
  calls_max: whole(),
  request_bytes_max: whole(1024, 2 ** 26),
  call_timeout_ms: milliseconds,
  ranking_timeout_ms: milliseconds,
  stall_ms: milliseconds,
  tab_posts_max: whole(1, 100_000),
  tab_bytes_max: whole(),
  list_items_max: whole(),
  page_size: whole(1, 1000),
  frame_bytes_max: whole(),
  frame_pause_ms: milliseconds,
  refresh_ms: milliseconds,
  preview_bytes: whole(),
};

export type WebConf = ConfOf<typeof rows>;

const NEEDS = [
  ["tls_cert", "tls_key"],
  ["tls_key", "tls_cert"],
  ["tls_client_ca", "tls_cert"],
] as const;

function conflicts(conf: WebConf): Conflict[] {
  return NEEDS.filter(([row, needed]) => conf[row] && !conf[needed]).map(([row, needed]) => ({
    row,
    problem: `is set, so ${needed} must be set too`,
  }));
}

/** Reads the defaults, then the operator's file if there is one, then the environment, then the flags. */
export function loadWebConf(defaults: string, file: string | undefined, flags: readonly Setting[]): WebConf {
  const files = file === undefined ? { defaults: [], file: defaults } : { defaults: [defaults], file };
  return loadConf({ rows, conflicts }, { ...files, envPrefix: "POSTROOM_WEB_", env: process.env, flags })
    .conf;
}

export function reachesBeyondLoopback({ listen, public_url }: WebConf): boolean {
  return !isLoopback(listen.host) || public_url.some(({ hostname }) => !isLoopback(hostname));
}
