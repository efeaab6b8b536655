import type { Signal } from "./signal.js";

/** About what a signal takes in memory beside its bytes, and what each queue takes to hold it. */
const SIGNAL_BYTES = 512;
const HOLD_BYTES = 32;

export function bytesOfSignal({ encoded }: Signal): number {
  return SIGNAL_BYTES + encoded.length;
}

interface Holder {
  /** Must release all that it holds. */
  dropAll(): void;
}

/** Bounds the signals that wait for all of a replica's subscribers. One that many wait for counts once. */
export class SignalMemory {
  readonly #bytesMax: number;
  readonly #holds = new Map<Signal, number>();
  /** How many signals each has. The one that has stood still for longest is first. */
  readonly #holders = new Map<Holder, number>();
  #bytes = 0;

  constructor(bytesMax: number) {
    this.#bytesMax = bytesMax;
  }

  hold(holder: Holder, signal: Signal): void {
    const holds = this.#holds.get(signal) ?? 0;
    this.#holds.set(signal, holds + 1);
    this.#holders.set(holder, (this.#holders.get(holder) ?? 0) + 1);
    this.#bytes += HOLD_BYTES + (holds === 0 ? bytesOfSignal(signal) : 0);
    if (this.#bytes <= this.#bytesMax) return;
    for (const slowest of this.#holders.keys()) {
      slowest.dropAll();
      if (this.#bytes <= this.#bytesMax) return;
    }
  }

  release(holder: Holder, signals: readonly Signal[]): void {
    for (const signal of signals) {
      const holds = (this.#holds.get(signal) ?? 1) - 1;
      if (holds > 0) this.#holds.set(signal, holds);
      else this.#holds.delete(signal);
      this.#bytes -= HOLD_BYTES + (holds === 0 ? bytesOfSignal(signal) : 0);
    }
    const left = (this.#holders.get(holder) ?? 0) - signals.length;
    this.#holders.delete(holder);
    if (left > 0) this.#holders.set(holder, left);
  }
}
