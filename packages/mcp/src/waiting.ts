import { WAIT_SECONDS_MAX } from "./arguments.js";
import type { ToolCall } from "./tool.js";

/** A wait's length, and its end, which counts from when it was made. */
export class Wait {
  readonly seconds: number;
  readonly #endMs: number;

  constructor(askedSeconds: number) {
    this.seconds = Math.min(askedSeconds, WAIT_SECONDS_MAX);
    this.#endMs = performance.now() + this.seconds * 1000;
  }

  /** Runs `work` until it is done or the wait is over. Until then the client rides out a board that is away. */
  async during(
    call: ToolCall,
    work: (options: ToolCall & { readonly timeoutMs: number }) => Promise<void>,
  ): Promise<void> {
    const leftMs = this.#endMs - performance.now();
    if (leftMs <= 0) return;
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), leftMs);
    try {
      await work({ signal: AbortSignal.any([call.signal, over.signal]), timeoutMs: Infinity });
    } catch (error) {
      if (error !== over.signal.reason) throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}
