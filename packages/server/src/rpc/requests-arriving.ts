import { limitReached } from "@postroom/shared/refusal";
import type { Holding, MemoryPool } from "./memory-pool.js";

/** HTTP/2 lets a caller send this much on a stream unasked, so a request of this size is never held back. */
export const WINDOW_BYTES = 64 * 1024;
const WAITING_MIN = 16;

/** Bounds the large requests that are partly received, and those that wait to be. */
export class RequestsArriving {
  readonly pool: MemoryPool;
  readonly #bytesMax: number;
  #waiting = 0;

  constructor(pool: MemoryPool, bytesMax: number) {
    this.pool = pool;
    this.#bytesMax = bytesMax;
  }

  /** Waits for memory. Each request that waits holds a window of bytes itself, so too many are refused. */
  async wait(holding: Holding, group: string, signal: AbortSignal): Promise<void> {
    if (this.#waiting >= Math.max(WAITING_MIN, this.#bytesMax / WINDOW_BYTES))
      throw limitReached("receive_bytes_max", this.#bytesMax, "too many large requests are arriving at once");
    this.#waiting++;
    try {
      await this.pool.wait(holding, { lane: "prompt", group }, signal);
    } finally {
      this.#waiting--;
    }
  }
}
