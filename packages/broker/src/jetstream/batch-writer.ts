import { API_CODE, BrokerError } from "../error.js";
import { type Outgoing, untilHeard } from "../exchange.js";
import type { Connection } from "../link/connection.js";
import { AtomicSwitch, leaderKnowsBatches } from "./atomic-switch.js";
import { atomically, type BatchMethod, chained, oneByOne } from "./batch-methods.js";
import { findMessage } from "./reads.js";
import { findStream } from "./streams.js";

/** The most that a broker takes in one atomic batch, unless it is set otherwise. */
const BATCH_MESSAGES_MAX = 1000;
/** While messages go one by one, a quicker method is looked for after this many. */
const SINGLES_MAX = 32;

type Message = Outgoing & { readonly data: Uint8Array };

/**
 * Adds messages to the end of one stream by compare-and-set, in the quickest way that is safe on its brokers.
 * The stream needs PLACE_WINDOW_NS as its duplicate_window, and no two messages may hold the same bytes.
 */
export class BatchWriter {
  readonly #stream: string;
  /** A quick method holds for one connection only, since upgrading a broker breaks its connections. */
  readonly #quickMethods = new WeakMap<Connection, BatchMethod>();
  readonly #switch = new AtomicSwitch();

  constructor(stream: string) {
    this.#stream = stream;
  }

  /**
   * Gives how many are stored after `lastSeq`, from the first. Fewer than all means that a rival wrote, or that
   * `rivalWaits` said yes between two parts. If it throws, any number from the first may be stored.
   */
  async write(
    connection: Connection,
    lastSeq: number,
    messages: readonly Message[],
    rivalWaits?: () => boolean,
  ): Promise<number> {
    let count = 0;
    while (count < messages.length && !(count > 0 && rivalWaits?.())) {
      const method = this.#quickMethods.get(connection) ?? (await this.#choose(connection, lastSeq + count));
      if (!method) break;
      const part = messages.slice(count, count + (method === oneByOne ? SINGLES_MAX : BATCH_MESSAGES_MAX));
      const stored = await method(connection, lastSeq + count, part);
      count += stored;
      if (stored === part.length) continue;
      if (!(await this.#rivalWroteAfter(connection, lastSeq + count, part))) {
        throw new BrokerError("the broker turned down a write that it has stored", "unanswered");
      }
      break;
    }
    return count;
  }

  /** Undefined if the stream no longer ends at `lastSeq`, so that a 2.10 leader is sent no stale write. */
  async #choose(connection: Connection, lastSeq: number): Promise<BatchMethod | undefined> {
    const info = await findStream(connection, this.#stream);
    if (!info) throw new BrokerError(`the stream ${this.#stream} is gone`, API_CODE.noStream);
    if (info.state.last_seq !== lastSeq) return undefined;
    if (info.config.allow_atomic) this.#quickMethods.set(connection, atomically);
    else if (leaderKnowsBatches(info)) void this.#switch.tryOn(connection, info);
    else if (!connection.clustered && !info.cluster?.name) this.#quickMethods.set(connection, chained);
    return this.#quickMethods.get(connection) ?? oneByOne;
  }

  /** A deposed leader can report a conflict while the real one stores the write, so the place is read back. */
  #rivalWroteAfter(connection: Connection, seq: number, ours: readonly Message[]): Promise<boolean> {
    return untilHeard(connection, async () => {
      const next = await findMessage(connection, this.#stream, { seq: seq + 1, next_by_subj: ">" });
      // A rival's write wins as soon as it is under way, and can be read a moment later.
      if (!next) throw new BrokerError("the broker turned a write down, though no rival wrote", "unheard");
      return !ours.some(({ data }) => next.data.equals(data));
    });
  }
}
