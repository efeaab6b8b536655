import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startPostroom } from "./postroom.js";
import { freePort, repoRoot } from "./scope.js";

export const postroomBin = join(repoRoot, "bin", "postroom.js");
const CONF_FILES = { "chat-store": "chatstore.conf", board: "board.conf" };

/** A real `postroom serve` process, with the shipped conf, its own folder and a free port. */
export class Service {
  child;

  /** `options.args` go to `serve`, and the other options to `startPostroom`. */
  static async create(scope, name, rows = {}, options = {}) {
    const dir = scope.tempDir();
    const own = {
      store_root: join(dir, "data"),
      listen: `127.0.0.1:${await freePort()}`,
      metrics_listen: `127.0.0.1:${await freePort()}`,
    };
    return Object.assign(new Service(), { scope, name, dir, options, rows: { ...own, ...rows } });
  }

  get address() {
    return this.rows.listen;
  }

  /** Starts the process, with any changed rows, and does not wait for it. */
  spawn(rows = {}) {
    Object.assign(this.rows, rows);
    const { root = repoRoot } = this.options;
    const shipped = readFileSync(join(root, "conf", CONF_FILES[this.name]), "utf8")
      .split("\n")
      .filter((line) => !(line.split("|")[0] in this.rows));
    const file = join(this.dir, CONF_FILES[this.name]);
    writeFileSync(file, [...shipped, ...Object.entries(this.rows).map((row) => row.join("|"))].join("\n"));
    const { args = [], ...options } = this.options;
    const words = ["serve", this.name, "--conf", file, ...args];
    this.child = startPostroom(this.scope, words, { cwd: this.dir, ...options });
    return this.child;
  }

  async start(rows = {}) {
    await this.spawn(rows).printed(/"msg":"listening"/);
    return this;
  }

  async restart(signal = "SIGKILL", rows = {}) {
    await this.child.kill(signal);
    return this.start(rows);
  }

  get logs() {
    return this.child.stdout
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  }

  async metrics() {
    return (await fetch(`http://${this.rows.metrics_listen}/metrics`)).text();
  }

  /** The value of one series, such as `postroom_refusals_total{reason="ROOM_CLOSED"}`, or 0 if absent. */
  async metric(series) {
    const line = (await this.metrics()).split("\n").find((text) => text.startsWith(`${series} `));
    return Number(line?.slice(series.length) ?? 0);
  }
}

export async function startService(scope, name, rows = {}, options = {}) {
  return (await Service.create(scope, name, rows, options)).start();
}
