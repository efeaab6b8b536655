import { setTimeout as delay } from "node:timers/promises";
import { StartupError } from "@postroom/shared/startup-error";
import { causeOf } from "@postroom/shared/system-error";
import type { ChatConf } from "../../conf.js";
import { Connections } from "./connection.js";
import type { PostgresUrl } from "./url.js";

/** What chat-store needs to know of a server that can take its writes. */
export interface ServerFacts {
  /** Commits wait for a standby. */
  readonly synchronous: boolean;
  readonly standbys: number;
  /** Its log takes the values of statements that fail or are slow, or of all. */
  readonly logsValues: boolean;
}

const FACTS = `SELECT
  pg_is_in_recovery() AS standby,
  current_setting('transaction_read_only')::boolean AS "readOnly",
  current_setting('fsync')::boolean AS fsync,
  current_setting('server_encoding') AS encoding,
  current_setting('server_version_num')::int AS version,
  current_setting('synchronous_standby_names') <> '' AS synchronous,
  (SELECT count(*) FROM pg_stat_get_wal_senders()) AS standbys,
  current_setting('log_parameter_max_length_on_error', true) <> '0' OR
  current_setting('log_parameter_max_length', true) <> '0' AND (current_setting('log_statement') = 'all'
    OR current_setting('log_min_duration_statement') <> '-1' OR current_setting('log_min_duration_sample', true) <> '-1'
    OR current_setting('log_transaction_sample_rate', true) <> '0') AS "logsValues"`;
const VERSION_MIN = 14;
/** Once a host is found writable, how long the others have to answer. */
const OTHER_HOSTS_MS = 250;

/** Throws unless the server is a writable primary. One that is, but is unfit to hold a store, is a StartupError. */
export async function inspect({ watcher, address }: Connections): Promise<ServerFacts> {
  const [facts] = (await watcher.query(FACTS)).rows;
  if (facts.standby) throw new Error("it is a standby");
  if (facts.readOnly) throw new Error("it is read-only");
  const unfit = (problem: string): StartupError => new StartupError(`PostgreSQL at ${address} ${problem}`);
  if (!facts.fsync)
    throw unfit("has fsync off, so a power cut would lose acknowledged writes; set fsync = on");
  if (facts.encoding !== "UTF8")
    throw unfit(`has a database in ${facts.encoding}; create one with ENCODING 'UTF8'`);
  if (facts.version < VERSION_MIN * 10_000) throw unfit(`is older than version ${VERSION_MIN}`);
  return facts;
}

/**
 * Tries all the hosts at once, so that a frozen one delays little. A former primary may have come back writable, so
 * of those that answer together, the one that was promoted last is taken.
 */
export async function findPrimary(
  conf: ChatConf,
  url: PostgresUrl,
  signal?: AbortSignal,
): Promise<Connections> {
  const candidates = url.hosts.map((host) => new Connections(conf, url, host));
  const writable: Connections[] = [];
  const attempts = candidates.map(async (candidate) => {
    await candidate.watcher.connect();
    await inspect(candidate);
    if (candidates.length > 1) candidate.timeline = await timelineOf(candidate);
    writable.push(candidate);
  });
  let primary: Connections | undefined;
  const closeOthers = (): void => {
    for (const candidate of candidates) if (candidate !== primary) candidate.close();
  };
  signal?.addEventListener("abort", closeOthers);
  try {
    await Promise.any(attempts);
    await Promise.race([Promise.allSettled(attempts), delay(OTHER_HOSTS_MS)]);
    primary = writable.reduce((best, other) => (other.timeline > best.timeline ? other : best));
    return primary;
  } catch (failure) {
    const { errors } = failure as AggregateError;
    const causes = errors.map((error, index) => `${candidates[index]?.address}: ${describe(error)}`);
    const unfit = errors.find((error) => error instanceof StartupError);
    throw unfit ?? new Error(`no writable primary (${causes.join("; ")})`);
  } finally {
    signal?.removeEventListener("abort", closeOthers);
    closeOthers();
  }
}

/** 0 on a hosted service that has no WAL files to name. */
async function timelineOf({ watcher }: Connections): Promise<number> {
  const found = await watcher
    .query("SELECT pg_walfile_name(pg_current_wal_lsn()) AS file")
    .catch(() => undefined);
  return Number.parseInt(found?.rows[0].file.slice(0, 8) ?? "0", 16);
}

/** An error's message alone. Its other fields can quote the values of a row. */
export function describe(error: unknown): string {
  // A name with several addresses fails with an error for each.
  return causeOf(error instanceof AggregateError ? error.errors[0] : error);
}
