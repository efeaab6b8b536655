import { EventEmitter, once } from "node:events";
import { type NatsConnection, nuid } from "nats";

/** Then "wrote" or "wants", a session, and the sender. */
const SUBJECT = "postroom.board-replicas";

/**
 * What replicas tell each other: that they have written, and that they want a turn. Both are hints. They
 * make watchers prompt and writers fair, and nothing is wrong if one is lost.
 */
export class Rivals {
  readonly #self = nuid.next();
  readonly #turnMs: number;
  readonly #writes = new EventEmitter().setMaxListeners(0);
  /** Resolves when the rival that asked for a turn at the session has written, or has had its time. */
  readonly #turns = new Map<string, Promise<unknown>>();
  #connection: NatsConnection | undefined;
  onWrite: (session: string) => void = () => {};

  constructor(turnMs: number) {
    this.#turnMs = turnMs;
  }

  listen(connection: NatsConnection): void {
    if (this.#connection) return;
    this.#connection = connection;
    connection.subscribe(`${SUBJECT}.*.*.*`, {
      callback: (error, message) => {
        const [word, session = "", sender] = error ? [] : message.subject.split(".").slice(-3);
        if (sender === this.#self) return;
        if (word === "wants") this.#grantTurn(session);
        if (word !== "wrote") return;
        this.#writes.emit(`wrote ${session}`);
        this.onWrite(session);
      },
    });
  }

  tell(word: "wrote" | "wants", session: string): void {
    if (this.#connection?.isClosed() === false)
      this.#connection.publish(`${SUBJECT}.${word}.${session}.${this.#self}`);
  }

  async giveWay(session: string): Promise<void> {
    await this.#turns.get(session);
  }

  #grantTurn(session: string): void {
    if (this.#turns.has(session)) return;
    const over = (): boolean => this.#turns.delete(session);
    const signal = AbortSignal.timeout(this.#turnMs);
    this.#turns.set(session, once(this.#writes, `wrote ${session}`, { signal }).then(over, over));
  }
}
