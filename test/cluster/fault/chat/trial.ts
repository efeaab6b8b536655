import { healthIs, until } from "../../support.js";
import { erasureViolations } from "../erasure/checker.js";
import { ErasureWorkload } from "../erasure/workload.js";
import { chatViolations } from "./checker.js";
import { FAULTS } from "./faults.js";
import { ChatWorkload } from "./workload.js";
import { startWorld } from "./world.js";

const STANDBY_CHECK = "postroom.chat.v1.ChatStoreService/standby";

/** chat-store on a primary and two standbys, under load and faults. */
export class ChatTrial {
  name = "chat";
  faults = FAULTS;
  #world;
  #chat;
  #erasure;
  #log;
  /** Every process that has been a replica, for its log. */
  #children = new Set();

  static async create(scope, options) {
    return new ChatTrial(scope, await startWorld(scope, options.random), options);
  }

  constructor(scope, world, { seed, log }) {
    this.#world = world;
    this.#log = log;
    this.#chat = new ChatWorkload(scope, seed, world);
    this.#erasure = new ErasureWorkload(scope, seed, world);
    /** A fault is {name, time, chatTick, erasureTick, backMs}: `backMs` is from its cure until every replica writes. */
    this.history = { faults: [], chat: this.#chat.history, erasure: this.#erasure.history };
  }

  static violations({ chat, erasure }) {
    return [...chatViolations(chat), ...erasureViolations(erasure)];
  }

  static summary({ chat, erasure, faults }) {
    const stored = chat.appends.filter(({ outcome }) => outcome === "stored").length;
    const [slowest] = faults.toSorted((a, b) => b.backMs - a.backMs);
    return [
      `${stored} of ${chat.appends.length} appends stored`,
      `${erasure.removals.length} trims, erasures and destroys`,
      `back within ${slowest.backMs} ms ("${slowest.name}")`,
    ].join(", ");
  }

  async start() {
    await Promise.all([this.#chat.start(), this.#erasure.start()]);
    await this.#runHealthy();
  }

  async suffer(name) {
    const { chats } = this.#world;
    const { strike, cure, afterwards, refusing = [] } = FAULTS[name](this.#world);
    await this.#chat.sendLargeBodies();
    this.#log(name);
    const { chat, erasure, faults } = this.history;
    const fault = { name, time: new Date(), chatTick: chat.tick(), erasureTick: erasure.tick() };
    faults.push(fault);

    await strike();
    await Promise.all(refusing.map((replica) => this.#chat.isRefusedBy(replica)));
    if (refusing.length < chats.length) await this.#progress();

    this.#log("cure it");
    await cure();
    const curedMs = Date.now();
    // Nothing restarts a replica but the cure of its own kill.
    await Promise.all(chats.map((replica) => this.#chat.isStoredBy(replica)));
    fault.backMs = Date.now() - curedMs;
    this.#log("every replica writes");
    await afterwards?.();
    await this.#runHealthy();
  }

  finish() {
    return Promise.all([this.#chat.finish(), this.#erasure.finish()]);
  }

  /** What each process has logged. */
  evidence() {
    const { cluster, chats } = this.#world;
    const children = new Set([...this.#children, ...chats.map(({ child }) => child)]);
    return Object.fromEntries([
      ...[...children].map(({ stdout, stderr }, index) => [`chat-store-${index}.log`, stdout + stderr]),
      ...cluster.servers.map(({ log }, index) => [`postgres-${index}.log`, log]),
    ]);
  }

  #progress() {
    return Promise.all([this.#chat.progress(), this.#erasure.progress()]);
  }

  /** Waits until the cluster could bear another fault, and the callers have got on for a while. */
  async #runHealthy() {
    const { cluster, chats } = this.#world;
    for (const { child } of chats) this.#children.add(child);
    const healed = async () => {
      for (const standby of cluster.standbys) await cluster.streaming(standby);
      for (const replica of chats) {
        await healthIs(replica, "SERVING");
        const confirmed = async () => (await replica.chat.health(STANDBY_CHECK)) === "SERVING";
        await until(`${replica.address} says that a standby confirms commits`, confirmed);
      }
    };
    await Promise.all([healed(), this.#progress()]);
  }
}
