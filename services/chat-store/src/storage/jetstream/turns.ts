import { randomUUID } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { NatsConnection } from "nats";
import { decodeName, encodeName, TURN } from "./subjects.js";

const ROOMS_MAX = 4096;

/**
 * Keeps a busy room fair. The replica that wrote last has the next write ready first, and would win
 * every race; so a loser asks for a turn, and the winner holds back. Safety never depends on this.
 */
export class Turns {
  readonly #connection: NatsConnection;
  readonly #turnMs: number;
  readonly #self = randomUUID();
  /** Rooms in which this replica wrote last, and whether a rival has asked since. */
  readonly #won = new LRUCache<string, { asked: boolean }>({ max: ROOMS_MAX });
  readonly #waiting = new Map<string, (version: number) => void>();

  constructor(connection: NatsConnection, turnMs: number) {
    this.#connection = connection;
    this.#turnMs = turnMs;
    connection.subscribe(`${TURN}.*`, {
      callback: (error, message) => {
        const won = error ? undefined : this.#won.peek(decodeName(message.subject.slice(TURN.length + 1)));
        if (won && message.string() !== this.#self) won.asked = true;
      },
    });
  }

  won(room: string): void {
    if (!this.#won.get(room)) this.#won.set(room, { asked: false });
  }

  lost(room: string): void {
    this.#won.delete(room);
    this.#connection.publish(`${TURN}.${encodeName(room)}`, this.#self);
  }

  roomChanged(room: string, version: number): void {
    this.#waiting.get(room)?.(version);
  }

  /** Waits if a rival has asked. True if it then wrote `version`, the one that this replica wanted. */
  async giveWay(room: string, version: number): Promise<boolean> {
    if (!this.#won.peek(room)?.asked) return false;
    this.#won.delete(room);
    return new Promise((resolve) => {
      const end = (taken: boolean): void => {
        clearTimeout(timer);
        this.#waiting.delete(room);
        resolve(taken);
      };
      const timer = setTimeout(end, this.#turnMs, false);
      this.#waiting.set(room, (written) => written >= version && end(true));
    });
  }
}
