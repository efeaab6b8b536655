import { randomUUID } from "node:crypto";
import type { Link } from "@postroom/broker/link/link";
import { decodeName, encodeName, type Subjects } from "./subjects.js";

/** In units of turn_ms. A hold lapses unless it is renewed, so a replica that dies blocks nobody. */
const RENEW_TURNS = 3;
const LAPSE_TURNS = 12;

interface Hold {
  readonly holder: string;
  readonly over: Promise<void>;
  readonly lapse: NodeJS.Timeout;
  end(): void;
}

/**
 * Asks the writers of a room, on all replicas, to wait while its tree is edited. An edit takes several writes, and
 * would never win against a busy room's commits. These messages may be lost: safety never depends on them.
 */
export class Holds {
  readonly #link: Link;
  readonly #subject: string;
  readonly #turnMs: number;
  readonly #self = randomUUID();
  readonly #held = new Map<string, Hold>();

  constructor(link: Link, subjects: Subjects, turnMs: number) {
    this.#link = link;
    this.#subject = subjects.hold;
    this.#turnMs = turnMs;
    link.subscribe(`${this.#subject}.*.*.*`, ({ subject }) => {
      const [verb, token, holder = ""] = subject.split(".").slice(-3);
      if (holder !== this.#self) this.#apply(verb, decodeName(token), holder);
    });
  }

  /** If a room is held, resolves when that hold ends. */
  over(room: string): Promise<void> | undefined {
    return this.#held.size === 0 ? undefined : this.#held.get(room)?.over;
  }

  async during<Result>(room: string, work: () => Promise<Result>): Promise<Result> {
    await this.over(room);
    const tell = (verb: "holds" | "frees"): void => {
      this.#apply(verb, room, this.#self);
      this.#link.tell({ subject: `${this.#subject}.${verb}.${encodeName(room)}.${this.#self}` });
    };
    tell("holds");
    const renewal = setInterval(tell, RENEW_TURNS * this.#turnMs, "holds");
    try {
      return await work();
    } finally {
      clearInterval(renewal);
      tell("frees");
    }
  }

  #apply(verb: string | undefined, room: string, holder: string): void {
    const hold = this.#held.get(room);
    if (!hold && verb === "holds") this.#begin(room, holder);
    if (hold?.holder !== holder) return;
    if (verb === "holds") hold.lapse.refresh();
    else hold.end();
  }

  #begin(room: string, holder: string): void {
    let resolveOver = (): void => {};
    const over = new Promise<void>((resolve) => {
      resolveOver = resolve;
    });
    const end = (): void => {
      clearTimeout(lapse);
      this.#held.delete(room);
      resolveOver();
    };
    const lapse = setTimeout(end, LAPSE_TURNS * this.#turnMs);
    this.#held.set(room, { holder, over, lapse, end });
  }
}
