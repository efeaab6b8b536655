import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { Link } from "./link/link.js";

/** A replica that gives up on a write never ends its own turn, so only this many are remembered. */
const ASKED_MAX = 4096;
/** Each turn that a rival fails to use makes its next twice as long, up to this many times. */
const DOUBLINGS_MAX = 5;

interface RivalsTurn {
  readonly over: Promise<void>;
  end(): void;
}

/**
 * Keeps racing replicas fair. The one that wrote last has its next write ready first, and would win every
 * compare-and-set. So one that loses asks for a turn, and the others hold back until it has finished or its
 * time is up. Turns go in the order of asking, and a slow replica gets longer ones. These messages may be lost:
 * safety never depends on them.
 *
 * A `target` names what is written to, and must be one token of a subject.
 */
export class Turns {
  readonly #link: Link;
  readonly #subject: string;
  readonly #turnMs: number;
  readonly #self = randomUUID();
  /** The targets at which this replica has asked for a turn, each with the turns that come before its own. */
  readonly #asked = new LRUCache<string, RivalsTurn[]>({ max: ASKED_MAX });
  /** By target, and then by rival. */
  readonly #rivalsTurns = new Map<string, Map<string, RivalsTurn>>();
  /** Under "<target>.<rival>", how many turns the rival has been given since it last wrote. */
  readonly #unused = new LRUCache<string, number>({ max: ASKED_MAX });
  /** Hears of the writes that other replicas announce. */
  onRivalWrite: (target: string) => void = () => {};

  constructor(link: Link, subject: string, turnMs: number) {
    this.#link = link;
    this.#subject = subject;
    this.#turnMs = turnMs;
    link.subscribe(`${subject}.*.*.*`, (message) => {
      const [verb, target = "", sender = ""] = message.subject.split(".").slice(-3);
      if (sender === this.#self) return;
      if (verb === "wants") this.#grant(target, sender);
      if (verb !== "wrote") return;
      this.#unused.delete(`${target}.${sender}`);
      this.#rivalsTurns.get(target)?.get(sender)?.end();
      this.onRivalWrite(target);
    });
  }

  /** Waits out the rivals' turns. Once this replica has asked for one, it waits only for those that asked earlier. */
  async giveWay(target: string): Promise<void> {
    await Promise.all(this.#turnsAhead(target).map(({ over }) => over));
  }

  /** Whether a rival has a turn now. */
  rivalWaits(target: string): boolean {
    return this.#rivalsTurns.has(target);
  }

  ask(target: string): void {
    this.#asked.set(target, this.#turnsAhead(target));
    this.#tell("wants", target);
  }

  /** Lets the others go on, if this replica had asked for a turn. They hear of it as of a write. */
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

  #turnsAhead(target: string): RivalsTurn[] {
    return this.#asked.get(target) ?? [...(this.#rivalsTurns.get(target)?.values() ?? [])];
  }

  #grant(target: string, rival: string): void {
    const turns = this.#rivalsTurns.get(target) ?? new Map<string, RivalsTurn>();
    if (turns.has(rival)) return;
    const unused = this.#unused.get(`${target}.${rival}`) ?? 0;
    this.#unused.set(`${target}.${rival}`, unused + 1);
    const earlier = [...turns.values()].map(({ over }) => over);
    let timer: NodeJS.Timeout | undefined;
    let end = (): void => {};
    const over = new Promise<void>((resolve) => {
      end = () => {
        clearTimeout(timer);
        turns.delete(rival);
        if (turns.size === 0) this.#rivalsTurns.delete(target);
        resolve();
      };
    });
    // Its time starts when the earlier turns are over.
    void Promise.all(earlier).then(() => {
      if (turns.get(rival)?.over === over)
        timer = setTimeout(end, this.#turnMs * 2 ** Math.min(unused, DOUBLINGS_MAX));
    });
    this.#rivalsTurns.set(target, turns.set(rival, { over, end }));
  }
}
