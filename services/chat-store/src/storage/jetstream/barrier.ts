import type { JetStreamApi } from "./api.js";
import { PROBE_SUBJECT } from "./subjects.js";

/**
 * Makes reads current. A broker that has been deposed, or has just been elected, can answer a get from
 * the past. Once a write has gone through the quorum, the leader is real and has applied all before it.
 */
export class Barrier {
  readonly #api: JetStreamApi;
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<number> | undefined;

  constructor(api: JetStreamApi) {
    this.#api = api;
  }

  /** Gives the log's seq after a write that began after this call. Callers that wait together share one. */
  pass(): Promise<number> {
    if (!this.#next) {
      this.#next = this.#running.then(() => {
        this.#next = undefined;
        return this.#api.publish(PROBE_SUBJECT, Buffer.alloc(0));
      });
      this.#running = this.#next.catch(() => {});
    }
    return this.#next;
  }
}
