import { STORE } from "../../../services/board/src/monitoring/health-tracker.js";
import { sleep } from "./clock.js";
import { FailingRecord } from "./record.js";

/** One replica's `RecordStore`: its way to the broker, on which anything may be slow or fail. */
export class FailingStore {
  durable = true;
  valueBytesMax = 8000;
  name;
  world;
  broker;
  isCutOff = false;
  hearOfWrite;
  hearOfSighting;
  #health;
  #crash;

  constructor(world, broker, { name, crash }, health) {
    this.world = world;
    this.broker = broker;
    this.name = name;
    this.#crash = crash;
    this.#health = health;
    broker.stores.add(this);
  }

  setCutOff(isCutOff) {
    this.isCutOff = isCutOff;
    this.#health.report(STORE, isCutOff ? "the broker is away" : undefined);
  }

  strikes(fault) {
    return this.broker.strikes(fault, this.name);
  }

  /** One way of a request or its answer. The replica may crash at any. */
  async trip() {
    if (!this.isCutOff) await sleep(this.broker.latencyMs(this.name));
    if (!this.isCutOff && this.strikes("crash")) this.#crash();
    if (this.isCutOff) throw new Error("the broker is away");
  }

  /** What `look` finds may be out of date by the time that it is returned. */
  async read(look) {
    await this.trip();
    if (this.strikes("failedRead")) throw new Error("the read timed out");
    const found = look();
    await this.trip();
    return found;
  }

  announceWrite(session) {
    this.broker.tellOthers(this, (other) => other.hearOfWrite?.(session));
  }

  record(session) {
    return new FailingRecord(this, session);
  }

  sessions() {
    return this.read(() => this.broker.sessions);
  }

  sweep() {
    return this.read(() => {
      for (const session of this.broker.sessions) this.broker.stream(session).sweep();
    });
  }

  oldestTaskMs(session) {
    return this.read(() => this.broker.stream(session).messages("task.")[0]?.storedMs ?? Infinity);
  }

  onRivalWrite(listener) {
    this.hearOfWrite = listener;
  }

  shareSighting(sighting) {
    if (!this.isCutOff) this.broker.tellOthers(this, (other) => other.hearOfSighting?.(sighting));
  }

  onRivalSighting(listener) {
    this.hearOfSighting = listener;
  }

  async close() {}
}
