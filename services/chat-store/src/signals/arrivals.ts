import { setTimeout as delay } from "node:timers/promises";
import pLimit from "p-limit";
import type { ChatConf } from "../conf.js";
import type { ChangeLog, Point } from "../storage/change-log.js";
import type { Signal, SignalListener } from "./signal.js";
import { bytesOfSignal } from "./signal-memory.js";

/**
 * Hands signals to the listener in order, each after the news of the commits before it. News is polled, so without
 * that wait an inbox would miss a signal to a room that its member has just joined.
 */
export class Arrivals {
  readonly #listener: SignalListener;
  readonly #changes: ChangeLog;
  readonly #conf: ChatConf;
  readonly #inOrder = pLimit(1);
  #waitingBytes = 0;
  #endsInGap = false;

  constructor(listener: SignalListener, changes: ChangeLog, conf: ChatConf) {
    this.#listener = listener;
    this.#changes = changes;
    this.#conf = conf;
  }

  add(signal: Signal, point: Point): void {
    if (!this.#listener.isWatching) return;
    const bytes = bytesOfSignal(signal);
    if (this.#waitingBytes + bytes > this.#conf.signal_memory_bytes_max) {
      this.addGap();
      return;
    }
    const deadlineMs = performance.now() + this.#conf.postgres_timeout_ms;
    this.#waitingBytes += bytes;
    this.#endsInGap = false;
    void this.#inOrder(async () => {
      while (this.#changes.heard() < point && performance.now() < deadlineMs) await delay(1);
      this.#waitingBytes -= bytes;
      if (this.#changes.heard() < point) this.#listener.missedSignals();
      else this.#listener.signalled(signal);
    });
  }

  /** Resolves when all that has arrived so far is handed on. */
  handedOn(): Promise<void> {
    return this.#inOrder(() => {});
  }

  /** Signals may be missing here. */
  addGap(): void {
    if (this.#endsInGap) return;
    this.#endsInGap = true;
    void this.#inOrder(() => {
      this.#endsInGap = false;
      this.#listener.missedSignals();
    });
  }
}
