import type { ServerConf } from "../rows.js";
import type { Frame } from "./frame.js";

/** A write that the caller has not yet taken. */
export interface PendingWrite {
  readonly frame: Frame;
  readonly startedMs: number;
  /** Ends the call and settles the write. */
  cut(): void;
}

type Limits = Pick<ServerConf, "send_bytes_max" | "page_bytes_max" | "stall_ms">;

/**
 * Bounds the memory that unread responses hold across all calls. A stalled caller is left alone until
 * its memory is needed; then the longest stalled are cut, so that they cannot hold up the others.
 */
export class SendBudget {
  readonly #limits: Limits;
  readonly #writes = new Map<Frame, Set<PendingWrite>>();
  readonly #waiting = new Set<() => void>();
  #usedBytes = 0;
  #reclaiming: NodeJS.Timeout | undefined;

  constructor(limits: Limits) {
    this.#limits = limits;
  }

  get usedBytes(): number {
    return this.#usedBytes;
  }

  /** Waits until there is memory for one page, reserves it, and runs `build`. Send what it makes at once. */
  async admit<T>(build: () => T | Promise<T>): Promise<T> {
    if (this.#waiting.size > 0 || this.#full()) {
      this.#reclaiming ??= setInterval(() => this.#reclaim(), this.#limits.stall_ms / 4).unref();
      await new Promise<void>((resolve) => this.#waiting.add(resolve));
    } else {
      this.#usedBytes += this.#limits.page_bytes_max;
    }
    try {
      return await build();
    } finally {
      // The reservation ends a tick later. By then the frame has been written, and `hold` counts it instead.
      process.nextTick(() => this.#free(this.#limits.page_bytes_max));
    }
  }

  hold(write: PendingWrite): void {
    const writes = this.#writes.get(write.frame) ?? new Set();
    if (writes.size === 0) {
      this.#writes.set(write.frame, writes);
      this.#usedBytes += write.frame.bytes.length;
    }
    writes.add(write);
  }

  release(write: PendingWrite): void {
    const writes = this.#writes.get(write.frame);
    if (!writes?.delete(write) || writes.size > 0) return;
    this.#writes.delete(write.frame);
    this.#free(write.frame.bytes.length);
  }

  #full(): boolean {
    return this.#usedBytes >= this.#limits.send_bytes_max;
  }

  #free(bytes: number): void {
    this.#usedBytes -= bytes;
    for (const proceed of this.#waiting) {
      if (this.#full()) return;
      this.#waiting.delete(proceed);
      this.#usedBytes += this.#limits.page_bytes_max;
      proceed();
    }
    clearInterval(this.#reclaiming);
    this.#reclaiming = undefined;
  }

  #reclaim(): void {
    const stalledSince = performance.now() - this.#limits.stall_ms;
    for (const writes of this.#writes.values()) {
      if (this.#waiting.size === 0) return;
      for (const write of writes) if (write.startedMs <= stalledSince) write.cut();
    }
  }
}
