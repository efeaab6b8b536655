import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { OWNER, runPostgresProgram, SUPERUSER } from "./postgres-programs.js";
import { PostgresServer } from "./postgres-server.js";

const READY_MS_MAX = 60_000;

async function until(what, holds) {
  const deadline = Date.now() + READY_MS_MAX;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting until ${what}`);
    await delay(25);
  }
}

const nameOf = (server) => `standby_${server.port}`;
const standbySignalOf = (server) => join(server.dataDir, "standby.signal");

/** A PostgreSQL primary and the standbys that stream from it. */
export class PostgresCluster {
  servers = [];
  primary;
  /** A former primary is not among them until it has rejoined. */
  standbys = [];

  /** A value for the row postgres_url, with every server. */
  get url() {
    return `postgres://${OWNER}@${this.servers.map(({ address }) => address).join(",")}/${OWNER}`;
  }

  #pointAtPrimary(server) {
    const from = `host=127.0.0.1 port=${this.primary.port} user=${SUPERUSER}`;
    server.reload({ primary_conninfo: `${from} application_name=${nameOf(server)}` });
  }

  /** Starts a server whose folder holds an earlier state of the primary. */
  async startStandby(server) {
    writeFileSync(standbySignalOf(server), "");
    this.#pointAtPrimary(server);
    await server.start();
    if (!this.standbys.includes(server)) this.standbys.push(server);
    await this.streaming(server);
  }

  /** Waits until the primary streams to this standby. */
  streaming(standby) {
    const sql = `select from pg_stat_replication
      where application_name = $1 and state = 'streaming' and flush_lsn is not null`;
    return until(
      `${standby.address} streams`,
      async () => (await this.primary.query(sql, [nameOf(standby)])).length > 0,
    );
  }

  /** With `ANY 1`, only this standby is sure to have every confirmed commit. Ask once the primary is dead. */
  async furthestStandby() {
    // A standby that has just started has no receive position until it has replayed all its own WAL.
    const sql = `select greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn()) - '0/0' as bytes
      where pg_last_wal_receive_lsn() is not null
        and not exists (select from pg_stat_wal_receiver where status = 'streaming')`;
    const reached = new Map();
    for (const standby of this.standbys) {
      await until(`${standby.address} has taken in all that it was sent`, async () => {
        const [row] = await standby.query(sql);
        return row && reached.set(standby, Number(row.bytes));
      });
    }
    return this.standbys.toSorted((a, b) => reached.get(b) - reached.get(a))[0];
  }

  /**
   * Makes a standby the primary, and points the other standbys at it. The former primary is left as it is, so
   * kill it first. It, and a standby that was ahead of the promoted one, can only follow after `rejoin`.
   */
  async promote(server) {
    this.primary = server;
    this.standbys = this.standbys.filter((standby) => standby !== server);
    // Not `select pg_promote()`: its snapshot can hold up the very replay that it waits for.
    await runPostgresProgram("pg_ctl", ["promote", "--wait", `--pgdata=${server.dataDir}`]).catch((cause) => {
      throw new Error(`${server.address} was not promoted:\n${server.log}`, { cause });
    });
    for (const standby of this.standbys) this.#pointAtPrimary(standby);
  }

  /** Replaces a server's data with a copy of the primary's, and starts it as a standby. */
  async rejoin(server) {
    await server.kill();
    rmSync(server.dataDir, { recursive: true });
    const options = ["--checkpoint=fast", "--no-sync", "--no-manifest", `--pgdata=${server.dataDir}`];
    await runPostgresProgram("pg_basebackup", [...options, `--dbname=${this.primary.superuserUrl}`]);
    await this.startStandby(server);
  }
}

/** The server that was the primary when these folders were last used, or else the first. */
function primaryAmong(servers) {
  const primaries = servers.filter((server) => !server.isNew && !existsSync(standbySignalOf(server)));
  if (primaries.length <= 1) return primaries[0] ?? servers[0];
  const folders = primaries.map(({ dataDir }) => dataDir).join(" and ");
  throw new Error(`${folders} each hold a primary. Delete the former one, and it comes back as a standby.`);
}

/**
 * With `synchronous`, a commit waits for any one standby. `places` may give each server its {port, dataDir}.
 * `settings` and `hba` go to each PostgresServer.
 */
export async function startPostgresCluster(
  scope,
  { standbys = 2, synchronous = true, places = [], settings = {}, hba = [] } = {},
) {
  const cluster = new PostgresCluster();
  const replication = {
    synchronous_standby_names: synchronous ? "ANY 1 (*)" : "",
    wal_keep_size: "1GB",
    wal_retrieve_retry_interval: "100ms",
  };
  for (let index = 0; index <= standbys; index++) {
    const options = { settings: { ...replication, ...settings }, hba, ...places[index] };
    cluster.servers.push(await PostgresServer.create(scope, options));
  }
  const primary = primaryAmong(cluster.servers);
  cluster.primary = await primary.start();
  for (const server of cluster.servers.filter((other) => other !== primary)) {
    // New folders are copies of one, so the standbys of a new primary need no base backup.
    await (server.isNew && !primary.isNew ? cluster.rejoin(server) : cluster.startStandby(server));
  }
  return cluster;
}
