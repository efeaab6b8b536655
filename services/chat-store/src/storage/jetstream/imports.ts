import { EventEmitter, once } from "node:events";
import type { Link } from "@postroom/broker/link/link";
import { decodeName, encodeName, type Subjects } from "./subjects.js";

/**
 * Tells an import that is under way from one whose replica has died, by asking all replicas. An answer may be
 * lost. The import is then refused when it publishes, and nothing is damaged.
 */
export class Imports {
  readonly #link: Link;
  readonly #subject: string;
  /** This replica's own. */
  readonly #underWay = new Set<{ readonly room: string }>();
  readonly #answers = new EventEmitter().setMaxListeners(0);

  constructor(link: Link, subjects: Subjects) {
    this.#link = link;
    this.#subject = subjects.imports;
    link.subscribe(`${this.#subject}.*.*`, ({ subject }) => {
      const [verb, token] = subject.split(".").slice(-2);
      if (verb === "mine") this.#answers.emit(`mine ${token}`);
      else if (this.#isOwn(decodeName(token))) link.tell({ subject: `${this.#subject}.mine.${token}` });
    });
  }

  /** Gives the function to call when the import has ended. */
  begin(room: string): () => void {
    const entry = { room };
    this.#underWay.add(entry);
    return () => this.#underWay.delete(entry);
  }

  /** It takes nats_timeout_ms to find that none is. */
  async isUnderWay(room: string, signal: AbortSignal): Promise<boolean> {
    if (this.#isOwn(room)) return true;
    const token = encodeName(room);
    const waiting = new AbortController();
    const stopWaiting = (): void => waiting.abort();
    const timer = setTimeout(stopWaiting, this.#link.conf.nats_timeout_ms);
    signal.addEventListener("abort", stopWaiting);
    this.#link.tell({ subject: `${this.#subject}.whose.${token}` });
    try {
      await once(this.#answers, `mine ${token}`, { signal: waiting.signal });
      return true;
    } catch {
      signal.throwIfAborted();
      return false;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", stopWaiting);
    }
  }

  #isOwn(room: string): boolean {
    return [...this.#underWay].some((entry) => entry.room === room);
  }
}
