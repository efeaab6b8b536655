import { Stream } from "./stream.js";

/** The session that a run checks. Another is used only to compete with it for memory. */
export const SESSION = "checked";

/** What the replicas share: the streams, and a way to pass each other news. */
export class Broker {
  #streams;
  #world;
  /** The chance of each fault. */
  chances;
  isAtomic;
  /** It can be read, but takes no write. */
  isFull = false;
  /** The stores of the replicas that are running. */
  stores = new Set();

  constructor(world, { conf, chances, isAtomic }, model) {
    this.#world = world;
    this.#streams = { [SESSION]: new Stream(conf, model), neighbour: new Stream(conf) };
    this.chances = chances;
    this.isAtomic = isAtomic;
  }

  stream(session) {
    return this.#streams[session];
  }

  get sessions() {
    return Object.keys(this.#streams).filter((session) => this.stream(session).lastSeq > 0);
  }

  /** Whether this fault happens now. */
  strikes(fault, who) {
    const strikes = this.chances[fault] > 0 && this.#world.random.chance(this.chances[fault]);
    if (strikes) this.#world.note(who, `fault: ${fault}`);
    return strikes;
  }

  latencyMs(who) {
    const { random } = this.#world;
    return this.strikes("slowTrip", who) ? random.between(20, 400) : random.below(4);
  }

  /** Calls `hear` with each store but the sender's, late or never. */
  tellOthers(sender, hear) {
    for (const store of this.stores) {
      if (store === sender || this.strikes("missedNews", store.name)) continue;
      setTimeout(() => store.isCutOff || hear(store), this.latencyMs(store.name));
    }
  }

  stopFaults() {
    this.chances = {};
    this.isFull = false;
  }
}
