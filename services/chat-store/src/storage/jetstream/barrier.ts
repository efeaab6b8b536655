import { API_CODE, BrokerError, failedWith } from "@postroom/broker/error";
import { streamInfo } from "@postroom/broker/jetstream/streams";
import { store } from "@postroom/broker/jetstream/writes";
import type { Link } from "@postroom/broker/link/link";
import type { Subjects } from "./subjects.js";

/**
 * Makes reads current. A broker that has been deposed, or has just been elected, can answer a get from
 * the past. Once a write has gone through the quorum, the leader is real and has applied all before it.
 *
 * A full log takes no write, and no room can change in it either, so its leader's word is then enough.
 */
export class Barrier {
  readonly #subjects: Subjects;
  readonly #link: Link;
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<number> | undefined;
  #fullUntilMs = 0;

  constructor(link: Link, subjects: Subjects) {
    this.#subjects = subjects;
    this.#link = link;
  }

  /** The latest write found the log, or the broker's storage, full. */
  get metFullLog(): boolean {
    return this.#fullUntilMs > 0;
  }

  /** Gives the log's seq as of some moment after this call. Callers that wait together share one write. */
  pass(): Promise<number> {
    if (!this.#next) {
      this.#next = this.#running.then(() => {
        this.#next = undefined;
        return performance.now() < this.#fullUntilMs ? this.#askLeader() : this.#write();
      });
      this.#running = this.#next.catch(() => {});
    }
    return this.#next;
  }

  async #write(): Promise<number> {
    try {
      const seq = await store(this.#link, { subject: this.#subjects.probe });
      this.#fullUntilMs = 0;
      return seq;
    } catch (error) {
      if (!failedWith(error, "streamFull", "storageFull")) throw error;
      if (error.failure === "storageFull") this.#link.noteTrouble(error.detail);
      // A leader with no storage left steps down at each write, so they are spaced out.
      this.#fullUntilMs = performance.now() + this.#link.conf.nats_probe_ms;
      return this.#askLeader();
    }
  }

  async #askLeader(): Promise<number> {
    const info = await streamInfo(this.#link, this.#subjects.logStream);
    if (!info) throw new BrokerError(`the stream ${this.#subjects.logStream} is gone`, API_CODE.noStream);
    return info.state.last_seq;
  }
}
