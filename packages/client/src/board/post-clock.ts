import type { NewPost } from "./types.js";

/**
 * Gives posts their `ts`. The board takes equal posts with an equal `ts` for a retry, so a post that is
 * repeated on purpose within one millisecond is stamped a millisecond later.
 */
export class PostClock {
  readonly #lastTs = new Map<string, number>();
  #nowMs = 0;

  stamp({ session, paneId, threadId, kind, text }: NewPost, nowMs: number): number {
    if (nowMs > this.#nowMs) {
      for (const [words, ts] of this.#lastTs) if (ts < nowMs) this.#lastTs.delete(words);
    }
    this.#nowMs = nowMs;
    const words = [session, paneId, threadId, kind, text].join("\0");
    const ts = Math.max(nowMs, (this.#lastTs.get(words) ?? 0) + 1);
    this.#lastTs.set(words, ts);
    return ts;
  }
}
