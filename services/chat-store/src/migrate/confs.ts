import { existsSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { brokerConflicts, brokerRows } from "@postroom/server/rows";
import { readLines } from "@postroom/shared/conf/lines";
import { type Conflict, type ConfSources, loadConf } from "@postroom/shared/conf/load";
import { type ConfOf, oneOf, optionalText } from "@postroom/shared/conf/values";
import { StartupError } from "@postroom/shared/startup-error";
import { type ChatConf, CONF_FILE, chatConflicts, chatRows, ENV_PREFIX } from "../conf.js";

/** The rows of today, and those of every earlier release. */
const oldRows = {
  ...chatRows,
  ...brokerRows,
  store: oneOf("embedded", "postgres", "jetstream"),
  shards: optionalText,
  stream_bytes_max: optionalText,
  sweep_percent: optionalText,
  page_keep_ms: optionalText,
  compact_grace_ms: optionalText,
  unsure_attempts_max: optionalText,
};
/** The defaults that the rows which have gone had, where they were not empty and are still read. */
const OLD_DEFAULTS: Readonly<Record<string, string>> = {
  nats_replicas: "1",
  nats_tls_handshake_first: "false",
  nats_inbox_prefix: "_INBOX",
  nats_timeout_ms: "2000",
  nats_retry_ms: "250",
  nats_probe_ms: "1000",
};

/** For each kind of store, the rows that say where it is. */
const PLACE_ROWS: Readonly<Record<string, readonly string[]>> = {
  embedded: ["store_root"],
  postgres: ["postgres_url", "postgres_schema"],
  jetstream: ["nats_url"],
};

export type OldConf = ConfOf<typeof oldRows>;

export function loadOldConf(file: string, defaultsDir: string): OldConf {
  const sources = sourcesOf(file, defaultsDir);
  const written = writtenIn(sources);
  const unset = Object.keys(oldRows).filter((row) => !written.has(row) && variableFor(row) === undefined);
  const flags = unset
    .filter((row) => !(row in chatRows))
    .map((row) => ({ row, value: OLD_DEFAULTS[row] ?? "", origin: file }));
  return loadConf({ rows: oldRows, conflicts: oldConflicts }, { ...sources, flags }).conf;
}

export function loadNewConf(file: string, defaultsDir: string): ChatConf {
  const sources = sourcesOf(file, defaultsDir);
  if (writtenIn(sources).get("store")?.toLowerCase() === "jetstream")
    throw new StartupError(`${file} has store|jetstream, but a store can only move to embedded or postgres`);
  return loadConf({ rows: chatRows, conflicts: chatConflicts }, sources).conf;
}

/** Where a store is, for messages. It holds no secret. */
export function placeOf(conf: OldConf | ChatConf): string {
  if (conf.store === "embedded") return `the folder ${realPathOf(conf.store_root)}`;
  if (conf.store === "jetstream") return `JetStream at ${conf.nats_url.map(({ host }) => host).join()}`;
  const { hosts = [], user, database = user ?? "" } = conf.postgres_url ?? {};
  const addresses = hosts.map(({ host, port }) => `${host}:${port}`).sort();
  return `the schema ${conf.postgres_schema} at ${addresses.join()}/${database}`;
}

function oldConflicts(conf: OldConf): Conflict[] {
  const { store } = conf;
  if (store !== "jetstream") return chatConflicts({ ...conf, store });
  if (conf.nats_url.length > 0) return brokerConflicts(conf);
  return [{ row: "store", problem: "is jetstream, so nats_url must be set" }];
}

/**
 * The variables hold for both files, so one that was meant for one store could redirect the other. They may supply
 * secrets, and a place that a file leaves out, but never another place than the file's.
 */
function sourcesOf(file: string, defaultsDir: string): ConfSources {
  const defaults = ["server.conf", CONF_FILE].map((name) => join(defaultsDir, name));
  const sources = { defaults, file, envPrefix: ENV_PREFIX, env: process.env };
  const written = writtenIn(sources);
  for (const row of ["store", ...(PLACE_ROWS[written.get("store")?.toLowerCase() ?? ""] ?? [])]) {
    const [own, variable] = [written.get(row), variableFor(row)];
    if (!own || !variable || comparable(row, own) === comparable(row, process.env[variable] ?? "")) continue;
    throw new StartupError(
      `${variable} names another store than ${file} does. Write the right ${row} in each conf file, and unset the variable`,
    );
  }
  return sources;
}

/** The text of each row that the files have. `loadConf` reports the lines that are no rows. */
function writtenIn({ defaults, file }: ConfSources): Map<string, string> {
  const lines = [...defaults, file].flatMap((path) => readLines(path));
  return new Map(
    lines.map(({ text }) => {
      const [row = "", ...value] = text.split("|");
      return [row.trim().toLowerCase(), value.join("|").trim()];
    }),
  );
}

function variableFor(row: string): string | undefined {
  return Object.keys(process.env).findLast(
    (name) => name.startsWith(ENV_PREFIX) && name.slice(ENV_PREFIX.length).toLowerCase() === row,
  );
}

/** A row's text without what leaves the place the same, such as a password. */
function comparable(row: string, text: string): string {
  if (row === "store_root") return realPathOf(text.trim());
  if (row === "nats_url")
    return String(oldRows.nats_url.safeParse(text.trim()).data?.map(({ host }) => host));
  if (row !== "postgres_url") return text.trim().toLowerCase();
  const { hosts, user, database = user } = oldRows.postgres_url.safeParse(text.trim()).data ?? {};
  return JSON.stringify([hosts, database]);
}

function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : resolve(path);
}
