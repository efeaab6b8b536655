import type { Post } from "@postroom/web/protocol/posts";
import { signal } from "@preact/signals";
import { call } from "../state/api.js";

const KNOWN_MAX = 400;

/** The roots of threads that began before the posts at hand, read from the record. */
export class Roots {
  /** By thread id. A thread whose root the record lacks has `undefined`. */
  readonly known = signal<ReadonlyMap<string, Post | undefined>>(new Map());
  readonly #session: string;
  #busy = false;

  constructor(session: string) {
    this.#session = session;
  }

  /** Does nothing while an earlier call is in progress. Callers ask again when `known` changes. */
  async find(wanted: readonly string[]): Promise<void> {
    const threadIds = wanted.filter((id) => !this.known.peek().has(id));
    if (this.#busy || threadIds.length === 0) return;
    this.#busy = true;
    const roots = await call("roots", { session: this.#session, threadIds }).catch(() => undefined);
    this.#busy = false;
    if (!roots) return;
    const found = threadIds.map((id) => [id, roots.find(({ threadId }) => threadId === id)] as const);
    this.known.value = new Map([...this.known.peek(), ...found].slice(-KNOWN_MAX));
  }

  clear(): void {
    this.known.value = new Map();
  }
}
