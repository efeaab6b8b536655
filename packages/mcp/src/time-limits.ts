import { WAIT_SECONDS_MAX } from "./arguments.js";

/** One call of a tool. Its signal aborts when the client cancels it, or is about to give up on it. */
export interface ToolCall {
  readonly signal: AbortSignal;
}

/** Work has taken all the time that it was given. */
export class OutOfTime extends Error {}

/**
 * Runs `work` with a signal that aborts with `outer`, or after `ms`. `AbortSignal.timeout` would not do: inside
 * `AbortSignal.any` nothing holds it, and Node 20 drops it at the next garbage collection.
 */
export async function within<Result>(
  ms: number,
  outer: AbortSignal,
  work: (call: ToolCall) => Promise<Result>,
): Promise<Result> {
  const limit = new AbortController();
  const timer = setTimeout(() => limit.abort(new OutOfTime(`no answer in ${Math.ceil(ms / 1000)} s`)), ms);
  try {
    return await work({ signal: AbortSignal.any([outer, limit.signal]) });
  } finally {
    clearTimeout(timer);
  }
}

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
    try {
      await within(leftMs, call.signal, ({ signal }) => work({ signal, timeoutMs: Infinity }));
    } catch (error) {
      if (!(error instanceof OutOfTime) || call.signal.aborted) throw error;
    }
  }
}
