import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Link } from "./link/link.js";

/** A replica that gives up on a write never ends its own turn, so only this many are remembered. */
const ASKED_MAX = 4096;
/** Each turn that a rival fails to use makes its next twice as long, up to this many times. */
const DOUBLINGS_MAX = 5;

interface RivalsTurn {
  /** Whether the rival wrote in its time. */
  readonly over: Promise<boolean>;
  end(wrote: boolean): void;
}

/**
 * Keeps racing writers fair. The replica that wrote last has its next write ready first, and would win every
 * compare-and-set. So one that loses asks for a turn, and the others hold back until it has written or its
 * time is up. A slow one gets longer turns. These messages may be lost: safety never depends on them.
 *
 * A `target` names what is written to, and must be one token of a subject.
 */
export class Turns {
  readonly #link: Link;
  readonly #subject: string;
  readonly #turnMs: number;
  readonly #self = randomUUID();
  readonly #asked = new LRUCache<string, true>({ max: ASKED_MAX });
  readonly #rivalsTurns = new Map<string, RivalsTurn>();
  /** Under "<target>.<rival>", how many turns the rival has been given since it last wrote. */
  readonly #unused = new LRUCache<string, number>({ max: ASKED_MAX });
  /** Hears of the writes that other replicas announce. */
  onRivalWrite: (target: string) => void = () => {};

  constructor(link: Link, subject: string, turnMs: number) {
    this.#link = link;
    this.#subject = subject;
    this.#turnMs = turnMs;
    link.subscribe(`${subject}.*.*.*`, (message) => {
      const [verb, target = "", sender] = message.subject.split(".").slice(-3);
      if (sender === this.#self) return;
      if (verb === "wants") this.#grant(target, `${target}.${sender}`);
      if (verb !== "wrote") return;
      this.#unused.delete(`${target}.${sender}`);
      this.#rivalsTurns.get(target)?.end(true);
      this.onRivalWrite(target);
    });
  }

  /** Waits out a rival's turn, unless this replica has asked for one too. True if the rival wrote in it. */
  async giveWay(target: string): Promise<boolean> {
    return !this.#asked.has(target) && (await this.#rivalsTurns.get(target)?.over) === true;
  }

  /** Whether a rival has a turn now. */
  rivalWaits(target: string): boolean {
    return this.#rivalsTurns.has(target);
  }

  ask(target: string): void {
    this.#asked.set(target, true);
    this.#tell("wants", target);
  }

  /** Lets the others go on, if this replica had asked for a turn. */
  finish(target: string): void {
    if (this.#asked.has(target)) this.announceWrite(target);
  }

  /** Tells the others of a write, which also finishes this replica's turn. */
  announceWrite(target: string): void {
    this.#asked.delete(target);
    this.#tell("wrote", target);
  }

  #tell(verb: "wants" | "wrote", target: string): void {
    this.#link.tell({ subject: `${this.#subject}.${verb}.${target}.${this.#self}` });
  }

  #grant(target: string, asker: string): void {
    if (this.#rivalsTurns.has(target)) return;
    const unused = this.#unused.get(asker) ?? 0;
    this.#unused.set(asker, unused + 1);
    let end: RivalsTurn["end"] = () => {};
    const over = new Promise<boolean>((resolve) => {
      const timer = setTimeout(() => end(false), this.#turnMs * 2 ** Math.min(unused, DOUBLINGS_MAX));
      end = (wrote) => {
        clearTimeout(timer);
        this.#rivalsTurns.delete(target);
        resolve(wrote);
      };
    });
    this.#rivalsTurns.set(target, { over, end });
  }
}
