import { basename } from "node:path";
import { natsServerBin } from "../../../support/nats-binary.js";
import { brokerViolations } from "./broker-checker.js";
import { criticalErrors, reportOf, STREAMS_PAGE, settledCopies } from "./brokers.js";
import { boardViolations } from "./checker.js";
import { FAULTS } from "./faults.js";
import { BoardWorkload } from "./workload.js";
import { recovered, startWorld } from "./world.js";

const PAGES = { jsz: STREAMS_PAGE, healthz: "healthz", raftz: "raftz?acc=$G", "raftz-meta": "raftz" };

/** The board on three brokers, under load and faults. */
export class BoardTrial {
  faults = FAULTS;
  #world;
  #workload;
  #options;

  /** `bin` is the nats-server. `compareCopies` also compares what the brokers hold at the end. */
  static async create(scope, { bin = natsServerBin(), ...options }) {
    return new BoardTrial(scope, await startWorld(scope, bin, options.random), { bin, ...options });
  }

  constructor(scope, world, options) {
    this.name = `board-${basename(options.bin)}`;
    this.#world = world;
    this.#options = options;
    this.#workload = new BoardWorkload(scope, options.seed, world);
    this.history = { faults: [], board: this.#workload.history, copies: {}, criticalErrors: [] };
  }

  static violations(history) {
    return [...boardViolations(history.board), ...brokerViolations(history)];
  }

  static summary({ board }) {
    const durable = board.posts.filter(({ ordinal }) => ordinal).length;
    const listed = new Set(board.lists[0].map(({ id }) => id));
    const takenIn = board.published.filter(({ id }) => listed.has(id)).length;
    const healthy = board.published.filter((post) => post.healthy).length;
    return [
      `${durable} of ${board.posts.length} gRPC posts durable`,
      `${takenIn} of ${board.published.length} NATS posts stored (${healthy} had to be)`,
    ].join(", ");
  }

  async start() {
    await recovered(this.#world);
    await this.#workload.start();
    await this.#runHealthy();
  }

  async suffer(name) {
    const { strike, cure, sparesBrokers } = await FAULTS[name](this.#world);
    if (!sparesBrokers) await this.#workload.endHealthySpell();
    this.#options.log(name);
    this.history.faults.push({ name });
    await strike();
    await this.#workload.progress();
    this.#options.log("cure it");
    await cure();
    await this.#runHealthy();
  }

  async finish() {
    const { cluster, boards } = this.#world;
    await this.#workload.finish();
    if (this.#options.compareCopies) {
      await Promise.all(boards.map(({ child }) => child.kill()));
      this.history.copies = await settledCopies(cluster);
    }
    this.history.criticalErrors = criticalErrors(cluster);
  }

  /** What each process has logged, and what each broker says of itself now. */
  async evidence() {
    const { cluster, boards } = this.#world;
    const files = {};
    for (const [index, { child }] of boards.entries())
      files[`board-${index}.log`] = child.stdout + child.stderr;
    const addReports = async (server, index) => {
      files[`n${index}.log`] = server.log;
      for (const [name, page] of Object.entries(PAGES)) {
        files[`n${index}-${name}.json`] = JSON.stringify(await reportOf(server, page).catch(String), null, 2);
      }
    };
    await Promise.all(cluster.servers.map(addReports));
    return files;
  }

  /** Waits until all is well again, and lets the callers get on for a while. */
  async #runHealthy() {
    await recovered(this.#world);
    this.#options.log("all is healthy");
    await this.#workload.beginHealthySpell();
    await this.#workload.progress();
  }
}
