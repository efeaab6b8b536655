import pLimit, { type LimitFunction } from "p-limit";
import { BrokerError, failedWith } from "../error.js";
import type { Broker, Outgoing } from "../exchange.js";
import { storeAtomically } from "./atomic-batch.js";
import { AtomicSwitch, leaderKnowsBatches } from "./atomic-switch.js";
import type { StreamInfo } from "./streams.js";
import { store } from "./writes.js";

const GROUP_MESSAGES_MAX = 256;
const GROUP_BYTES_MAX = 1024 * 1024;
/** The broker stores one group while the next ones are gathered and sent. */
const GROUPS_AT_ONCE = 3;
/** A group that is turned down is sent again in this many parts. One of at most SPLIT_MIN goes singly. */
const PARTS = 4;
const SPLIT_MIN = 16;
/** While more than this share of the latest writes lose a race, so would most groups, and none is made. */
const LOST_SHARE_MAX = 0.05;
const LOST_SHARE_WRITES = 256;
/** Past this share of a stream's max_bytes each message goes alone, so that the bound refuses it by itself. */
const FULL_SHARE = 0.9;

interface Waiting {
  readonly message: Outgoing;
  resolve(seq: number): void;
  reject(error: unknown): void;
}

/**
 * Stores messages that do not depend on each other in one stream. Where the brokers have atomic batches,
 * those that wait together share a flush. Each still keeps its own condition, and has its own outcome.
 */
export class GroupWriter {
  readonly #broker: Broker;
  readonly #singles: LimitFunction;
  readonly #switch = new AtomicSwitch();
  readonly #waiting: Waiting[] = [];
  #mayGroup = false;
  #lostShare = 0;
  #groupsUnderWay = 0;
  #scheduled = false;

  /** The broker may flush single messages one by one, so the last of `singlesAtOnce` must still be in time. */
  constructor(broker: Broker, singlesAtOnce: number) {
    this.#broker = broker;
    this.#singles = pLimit(singlesAtOnce);
  }

  /** Takes the stream as each probe finds it. Until the first, every message goes alone. */
  observe(info: StreamInfo): void {
    const { allow_atomic: allowed = false, max_bytes: bytesMax = -1 } = info.config;
    const hasRoom = bytesMax <= 0 || info.state.bytes < FULL_SHARE * bytesMax;
    this.#mayGroup = allowed && hasRoom;
    if (allowed || !leaderKnowsBatches(info)) return;
    void this.#switch.tryOn(this.#broker, info).then((isOn) => {
      if (isOn) this.#mayGroup = hasRoom;
    });
  }

  /** The same as `store` in writes.ts. Messages may be stored in any order. */
  store(message: Outgoing): Promise<number> {
    return new Promise((resolve, reject) => {
      const waiting = { message, resolve, reject };
      if (this.#mayGroup && this.#lostShare <= LOST_SHARE_MAX) {
        this.#waiting.push(waiting);
        this.#schedule();
      } else void this.#sendAlone(waiting, false);
    });
  }

  #schedule(): void {
    if (this.#scheduled || this.#waiting.length === 0 || this.#groupsUnderWay === GROUPS_AT_ONCE) return;
    this.#scheduled = true;
    setImmediate(() => {
      this.#scheduled = false;
      while (this.#waiting.length > 0 && this.#groupsUnderWay < GROUPS_AT_ONCE) {
        this.#groupsUnderWay++;
        void this.#send(this.#takeGroup(), false).then(() => {
          this.#groupsUnderWay--;
          this.#schedule();
        });
      }
    });
  }

  #takeGroup(): Waiting[] {
    let count = 0;
    let bytes = 0;
    for (const { message } of this.#waiting) {
      bytes += message.data?.length ?? 0;
      if (count === GROUP_MESSAGES_MAX || (count > 0 && bytes > GROUP_BYTES_MAX)) break;
      count++;
    }
    return this.#waiting.splice(0, count);
  }

  /** The broker does not say which message of a group it objects to, so the others get through by parts. */
  async #send(group: readonly Waiting[], sentBefore: boolean): Promise<void> {
    if (group.length === 1) return this.#sendAlone(group[0] as Waiting, sentBefore);
    try {
      const seqs = await storeAtomically(
        this.#broker,
        group.map(({ message }) => message),
      );
      this.#lostShare *= (1 - 1 / LOST_SHARE_WRITES) ** group.length;
      for (const [index, seq] of seqs.entries()) group[index]?.resolve(seq);
      await Promise.all(group.slice(seqs.length).map((waiting) => this.#sendAlone(waiting, sentBefore)));
    } catch (error) {
      if (failedWith(error, "unsent", "unheard", "unanswered", "disconnected")) {
        for (const { reject } of group) reject(sentBefore ? inDoubt(error) : error);
        return;
      }
      const size =
        group.length > SPLIT_MIN && failedWith(error, "conflict") ? Math.ceil(group.length / PARTS) : 1;
      const parts = Array.from({ length: Math.ceil(group.length / size) }, (_, part) =>
        this.#send(group.slice(part * size, (part + 1) * size), true),
      );
      await Promise.all(parts);
    }
  }

  async #sendAlone({ message, resolve, reject }: Waiting, sentBefore: boolean): Promise<void> {
    let lost = false;
    try {
      resolve(await this.#singles(() => store(this.#broker, message)));
    } catch (error) {
      lost = failedWith(error, "conflict");
      reject(sentBefore ? inDoubt(error) : error);
    }
    this.#lostShare += (Number(lost) - this.#lostShare) / LOST_SHARE_WRITES;
  }
}

/** A deposed leader can turn down a group that the real one stores, so a later failure to send proves nothing. */
function inDoubt(error: unknown): unknown {
  return failedWith(error, "unsent", "unheard") ? new BrokerError(error.detail, "unanswered") : error;
}
