import { LRUCache } from "lru-cache";

const TOPICS_MAX = 16_384;

/**
 * What the news has told of one log. While none is lost, silence about a topic proves that it has not
 * changed, which saves asking the broker. A topic is a room's name, or an `inboxTopic`.
 */
export class Heard {
  /** All news after `#wholeAfter`, up to `#lastSeq`, has come and is remembered. */
  #wholeAfter = 0;
  #lastSeq = 0;
  /** All news after this seq has come, remembered or not. */
  #unbrokenAfter = 0;
  readonly #latest = new LRUCache<string, number>({
    max: TOPICS_MAX,
    dispose: (seq, _topic, reason) => {
      if (reason === "evict") this.#wholeAfter = Math.max(this.#wholeAfter, seq);
    },
  });

  /** The seq of the newest piece of news. */
  get reachedSeq(): number {
    return this.#lastSeq;
  }

  /** Takes the seq of each piece of news. False if some before it is missing. */
  reach(seq: number): boolean {
    const unbroken = seq <= this.#lastSeq + 1;
    if (!unbroken) this.#wholeAfter = this.#unbrokenAfter = seq - 1;
    this.#lastSeq = Math.max(this.#lastSeq, seq);
    return unbroken;
  }

  note(topic: string, seq: number): void {
    if (seq > this.latest(topic)) this.#latest.set(topic, seq);
  }

  /** The seq of the topic's newest message, as far as is known, or 0. */
  latest(topic: string): number {
    return this.#latest.peek(topic) ?? 0;
  }

  /** Whether all news after one seq and up to another has come. */
  covers(afterSeq: number, throughSeq: number): boolean {
    return afterSeq >= this.#unbrokenAfter && throughSeq <= this.#lastSeq;
  }

  /** Whether the log certainly has no message of the topic after one seq and up to another. */
  provesQuiet(topic: string, afterSeq: number, throughSeq: number): boolean {
    return afterSeq >= this.#wholeAfter && throughSeq <= this.#lastSeq && this.latest(topic) <= afterSeq;
  }
}

/** No room's name holds a control character. */
export function inboxTopic(member: string): string {
  return `\n${member}`;
}
