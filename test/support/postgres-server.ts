import { spawnSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { Child } from "./child.js";
import {
  makeDataDir,
  OWNER,
  postgresProgram,
  SUPERUSER,
  serverDir,
  serverUser,
} from "./postgres-programs.js";
import { freePort } from "./scope.js";

/** Small, so that a server is cheap to start. */
const DEFAULT_SETTINGS = {
  listen_addresses: "127.0.0.1",
  fsync: "on",
  shared_buffers: "32MB",
  wal_segment_size: "1MB",
  max_wal_size: "1GB",
  log_line_prefix: "%m [%p] ",
  log_timezone: "UTC",
  timezone: "UTC",
};

function signalIfAlive(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** The server's first process. It starts the others, each in a process group of its own. */
class Postmaster extends Child {
  get isRunning() {
    return this.process.exitCode === null && this.process.signalCode === null;
  }

  /** Leaves the postmaster stopped, so that it starts no process that the signal would miss. */
  signalChildren(name) {
    if (!this.isRunning) return;
    this.signal("SIGSTOP");
    const { stdout, error } = spawnSync("pgrep", ["-P", String(this.process.pid)], { encoding: "utf8" });
    if (error) throw error;
    for (const pid of stdout.match(/\d+/g) ?? []) signalIfAlive(Number(pid), name);
  }

  /**
   * With SIGKILL, every process that holds data or a connection dies where it stands. The postmaster holds
   * neither, and is told to quit at once, so that it reaps them and frees the shared memory.
   */
  kill(name = "SIGKILL") {
    this.signalChildren(name === "SIGKILL" ? name : "SIGCONT");
    this.signal(name === "SIGKILL" ? "SIGQUIT" : name);
    this.signal("SIGCONT");
    return this.exited;
  }
}

/** A real PostgreSQL on loopback. It comes back from a kill on the same port, with the same folder. */
export class PostgresServer {
  child;
  #earlierLog = "";

  /**
   * `settings` are those of postgresql.conf, and wal_segment_size, in MB. `hba` are lines of pg_hba.conf, which
   * come before those that trust everyone on this machine. Both may be changed between starts. A `dataDir` outlives
   * the scope, and is used as it is if it exists.
   */
  static async create(scope, { settings = {}, hba = [], port, dataDir } = {}) {
    const dir = serverDir(scope);
    const server = Object.assign(new PostgresServer(), {
      scope,
      settings: { ...DEFAULT_SETTINGS, ...settings },
      hba,
      dir,
      dataDir: dataDir ?? join(dir, "data"),
      port: port ?? (await freePort()),
    });
    server.isNew = !existsSync(server.dataDir);
    const walSegmentMb = Number.parseInt(server.settings.wal_segment_size, 10);
    if (server.isNew) await makeDataDir(scope, server.dataDir, walSegmentMb);
    return server;
  }

  get address() {
    return `127.0.0.1:${this.port}`;
  }

  /** A value for the row postgres_url. Its role owns the database, and is no superuser. */
  get url() {
    return `postgres://${OWNER}@${this.address}/${OWNER}`;
  }

  /** The superuser's URL, by the socket in `dir`, so that it works whatever `hba` and TLS demand of others. */
  get superuserUrl() {
    return `postgres:///${OWNER}?user=${SUPERUSER}&host=${encodeURIComponent(this.dir)}&port=${this.port}`;
  }

  get isRunning() {
    return this.child?.isRunning ?? false;
  }

  /** What it has logged, over all its starts. */
  get log() {
    return this.#earlierLog + (this.child?.stderr ?? "");
  }

  #writeConf() {
    const { wal_segment_size: _fixedByInitdb, ...settings } = this.settings;
    const conf = Object.entries({ port: this.port, unix_socket_directories: this.dir, ...settings }).map(
      ([name, value]) => `${name} = '${String(value).replaceAll("'", "''")}'`,
    );
    const hba = [
      `local all,replication ${SUPERUSER} trust`,
      ...this.hba,
      "local all all trust",
      "host all,replication all 127.0.0.1/32 trust",
    ];
    writeFileSync(join(this.dataDir, "postgresql.conf"), `${conf.join("\n")}\n`);
    writeFileSync(join(this.dataDir, "pg_hba.conf"), `${hba.join("\n")}\n`);
  }

  /** Starts it, with any changed settings, and waits until it takes connections. */
  async start(settings = {}) {
    Object.assign(this.settings, settings);
    this.#writeConf();
    this.#earlierLog = this.log;
    const options = { ...serverUser, cwd: this.dir, env: { LC_ALL: "C" } };
    this.child = new Postmaster(this.scope, postgresProgram("postgres"), ["-D", this.dataDir], options);
    await this.child.printed(/ready to accept (read-only )?connections/);
    return this;
  }

  /** Changes settings with no restart. The server takes them up a moment later, or at its next start. */
  reload(settings = {}) {
    Object.assign(this.settings, settings);
    this.#writeConf();
    this.child?.signal("SIGHUP");
  }

  /** Runs SQL as the superuser, on a connection of its own, and gives the rows of its last statement. */
  async query(sql, values) {
    const client = new pg.Client(this.superuserUrl);
    // A lost connection also fails the query.
    client.on("error", () => {});
    await client.connect();
    try {
      return [await client.query(sql, values)].flat().at(-1).rows;
    } finally {
      await client.end();
    }
  }

  /** SIGKILL is a crash, and SIGINT a clean stop. */
  kill(signal = "SIGKILL") {
    return this.child?.kill(signal);
  }

  async restart(signal = "SIGKILL", settings = {}) {
    await this.kill(signal);
    return this.start(settings);
  }

  /** Stops all its processes, with their connections open, until `thaw`. */
  freeze() {
    this.child.signalChildren("SIGSTOP");
  }

  thaw() {
    this.child.signalChildren("SIGCONT");
    this.child.signal("SIGCONT");
  }
}

export async function startPostgres(scope, options = {}) {
  return (await PostgresServer.create(scope, options)).start();
}
