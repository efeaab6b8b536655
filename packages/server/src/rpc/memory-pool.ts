import { FairQueue, type Lane, type Ticket } from "./fair-queue.js";

/** The share of a pool that anything may use. The rest is a reserve for small holdings. */
const OPEN_SHARE = 3 / 4;
/** A holding is small if it takes no more than this share of what is free. */
const SMALL_SHARE: Record<Lane, number> = { prompt: 1 / 256, bulk: 1 / 2048 };
/** Cutting a holding of this size frees too little to be worth a caller's stream. */
const SPARED_BYTES = 8 * 1024;

/** The caller that some memory is held for. */
export interface Holder {
  /** Since when the server has been waiting for the caller to read or to send. Infinity if it is not. */
  readonly stalledSinceMs: number;
  /** Ends the call, which gives its memory back. */
  cut(): void;
}

export interface Holding {
  readonly bytes: number;
  /** Absent if no caller can delay the memory's return. */
  readonly holder?: Holder;
}

/**
 * A bound on one kind of memory, over all calls. Large holdings wait in a fair queue. Small ones pass it,
 * and since each takes only a share of what is free, they never use the reserve up. A stalled caller is
 * left alone until someone waits for its memory; then the longest stalled are cut.
 */
export class MemoryPool {
  readonly #bytesMax: number;
  readonly #stallMs: number;
  readonly #holdings = new Set<Holding>();
  readonly #waiting = new FairQueue<() => void>();
  #usedBytes = 0;
  #reclaiming: NodeJS.Timeout | undefined;

  constructor(bytesMax: number, stallMs: number) {
    this.#bytesMax = bytesMax;
    this.#stallMs = stallMs;
  }

  get usedBytes(): number {
    return this.#usedBytes;
  }

  /** Whether this much may be added without waiting. */
  fits(bytes: number, lane: Lane): boolean {
    return (
      (this.#open && this.#waiting.empty) || bytes <= (this.#bytesMax - this.#usedBytes) * SMALL_SHARE[lane]
    );
  }

  /** Counts memory that is already in use. */
  add(holding: Holding): void {
    this.#holdings.add(holding);
    this.#usedBytes += holding.bytes;
  }

  /** Adds the holding once its turn has come. If the signal aborts first, this rejects and adds nothing. */
  wait(holding: Holding, ticket: Ticket, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const proceed = (): void => {
        signal.removeEventListener("abort", giveUp);
        this.add(holding);
        resolve();
      };
      const giveUp = (): void => {
        this.#waiting.delete(ticket, proceed);
        reject(signal.reason);
      };
      signal.addEventListener("abort", giveUp);
      this.#waiting.add(ticket, proceed);
      this.#reclaiming ??= setInterval(() => this.#reclaim(), this.#stallMs / 4).unref();
      this.#serveWaiting();
    });
  }

  /** Does nothing for a holding that is not counted. */
  release(holding: Holding): void {
    if (!this.#holdings.delete(holding)) return;
    this.#usedBytes -= holding.bytes;
    this.#serveWaiting();
  }

  get #open(): boolean {
    return this.#usedBytes < this.#bytesMax * OPEN_SHARE;
  }

  #serveWaiting(): void {
    while (this.#open && !this.#waiting.empty) this.#waiting.shift()?.();
  }

  #reclaim(): void {
    if (this.#waiting.empty) {
      clearInterval(this.#reclaiming);
      this.#reclaiming = undefined;
      return;
    }
    const all = [...this.#holdings];
    const large = all.filter(({ bytes }) => bytes > SPARED_BYTES);
    const cutOffMs = performance.now() - this.#stallMs;
    const stalled = (large.length > 0 ? large : all)
      .flatMap(({ holder }) => (holder && holder.stalledSinceMs <= cutOffMs ? [holder] : []))
      .sort((a, b) => a.stalledSinceMs - b.stalledSinceMs);
    for (const holder of stalled) if (!this.#waiting.empty) holder.cut();
  }
}
