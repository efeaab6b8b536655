import type { Lane } from "./fair-queue.js";
import type { Frame } from "./frame.js";
import type { Holder, Holding, MemoryPool } from "./memory-pool.js";

/** A write that the caller has not yet taken. */
export interface PendingWrite extends Holder {
  readonly frame: Frame;
}

/** All the pending writes of one frame, oldest first. Its memory is free once none is left. */
class FrameHolding implements Holding, Holder {
  readonly bytes: number;
  readonly writes = new Set<PendingWrite>();
  readonly #stallMs: number;

  constructor(frame: Frame, stallMs: number) {
    this.bytes = frame.bytes.length;
    this.#stallMs = stallMs;
  }

  get holder(): Holder {
    return this;
  }

  get stalledSinceMs(): number {
    return this.writes.values().next().value?.stalledSinceMs ?? Infinity;
  }

  cut(): void {
    const cutOffMs = performance.now() - this.#stallMs;
    for (const write of this.writes) if (write.stalledSinceMs <= cutOffMs) write.cut();
  }
}

/** Counts the frames that callers have not yet read. A frame that many calls share counts once. */
export class UnreadFrames {
  readonly pool: MemoryPool;
  readonly #stallMs: number;
  readonly #holdings = new Map<Frame, FrameHolding>();

  constructor(pool: MemoryPool, stallMs: number) {
    this.pool = pool;
    this.#stallMs = stallMs;
  }

  /** Whether the frame may be written without waiting. */
  fits(frame: Frame, lane: Lane): boolean {
    return this.#holdings.has(frame) || this.pool.fits(frame.bytes.length, lane);
  }

  hold(write: PendingWrite): void {
    let holding = this.#holdings.get(write.frame);
    if (!holding) {
      holding = new FrameHolding(write.frame, this.#stallMs);
      this.#holdings.set(write.frame, holding);
      this.pool.add(holding);
    }
    holding.writes.add(write);
  }

  release(write: PendingWrite): void {
    const holding = this.#holdings.get(write.frame);
    if (!holding?.writes.delete(write) || holding.writes.size > 0) return;
    this.#holdings.delete(write.frame);
    this.pool.release(holding);
  }
}
