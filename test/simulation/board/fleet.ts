import { sleep } from "./clock.js";
import { Replica } from "./replica.js";

/** The replicas, and the troubles that last a while: crashes, outages and a full store. */
export class Fleet {
  replicas = [];
  #world;
  #broker;
  #setting;
  #started = 0;

  constructor(world, broker, setting) {
    this.#world = world;
    this.#broker = broker;
    this.#setting = setting;
  }

  any() {
    return this.#world.random.pick(this.replicas);
  }

  /** Starts replicas in place of those that have crashed. */
  async fill(count = this.#setting.replicaCount) {
    for (let place = 0; place < count; place++) {
      if (this.replicas[place]?.isAlive) continue;
      const name = `replica-${++this.#started}`;
      this.replicas[place] = await Replica.start(this.#world, this.#broker, this.#setting.conf, name);
    }
  }

  /** Goes on until `isOver`, and then mends all that it broke. */
  async makeTrouble(isOver) {
    const { random } = this.#world;
    const weights = { calm: 12, crash: random.below(3), outage: random.below(4), full: random.below(2) };
    const troubles = [];
    if (random.chance(0.1)) troubles.push(this.#full());
    while (!isOver()) {
      const trouble = random.weighted(weights);
      if (trouble === "crash") this.#crash(this.any());
      if (trouble === "outage")
        troubles.push(this.#outage(random.chance(0.3) ? [...this.replicas] : [this.any()]));
      if (trouble === "full") troubles.push(this.#full());
      await sleep(random.between(50, 400));
      await this.fill();
    }
    await Promise.all(troubles);
    this.#broker.stopFaults();
    await this.fill();
  }

  #crash(replica) {
    this.#world.note(replica.name, "fault: crash");
    if (replica.isAlive) replica.crash();
  }

  async #outage(replicas) {
    const setCutOff = (isCutOff) => {
      for (const { isAlive, store } of replicas) if (isAlive) store.setCutOff(isCutOff);
    };
    const names = replicas.map(({ name }) => name).join();
    this.#world.note(names, "fault: outage");
    setCutOff(true);
    await sleep(this.#world.random.between(20, 1200));
    setCutOff(false);
  }

  async #full() {
    this.#broker.isFull = true;
    await sleep(this.#world.random.between(20, 600));
    this.#broker.isFull = false;
  }
}
