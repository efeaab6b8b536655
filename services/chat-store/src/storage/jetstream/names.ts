import { setImmediate as nextTurn } from "node:timers/promises";
import type { Broker } from "@postroom/broker/exchange";
import { countSubjects, storedSubjects } from "@postroom/broker/jetstream/reads";
import { LRUCache } from "lru-cache";
import { SortedMap } from "../layout/sorted-map.js";
import type { Barrier } from "./barrier.js";
import { decodeName, type Subjects } from "./subjects.js";

const NAMES_PER_TURN = 4096;
const COUNTED_MEMBERS_MAX = 16_384;

/** Lists rooms from the log's subjects. The broker has no ordered listing, so each page reads them all. */
export class Names {
  readonly #subjects: Subjects;
  readonly #broker: Broker;
  readonly #barrier: Barrier;
  /** Listings under way, by the barrier that they followed and their pattern. */
  readonly #listing = new Map<string, Promise<SortedMap<true>>>();
  /** The size of a member's inbox at some moment after the log reached `seq`. */
  readonly #counted = new LRUCache<string, { size: number; seq: number }>({ max: COUNTED_MEMBERS_MAX });

  constructor(broker: Broker, subjects: Subjects, barrier: Barrier) {
    this.#subjects = subjects;
    this.#broker = broker;
    this.#barrier = barrier;
  }

  ofRooms(prefix: string, after: string, limit: number): Promise<string[]> {
    return this.#list(this.#subjects.room(), prefix, after, limit);
  }

  ofInbox(member: string, prefix: string, after: string, limit: number): Promise<string[]> {
    return this.#list(this.#subjects.inbox(member), prefix, after, limit);
  }

  /** Each mark takes a seq of the log, so the broker need not count while too few seqs have gone by. */
  async inboxExceeds(member: string, size: number): Promise<boolean> {
    if (size < 0) return true;
    const seq = await this.#barrier.pass();
    const known = this.#counted.get(member) ?? { size: 0, seq: 0 };
    if (seq >= known.seq && known.size + seq - known.seq <= size) return false;
    const found = await countSubjects(
      this.#broker,
      this.#subjects.logStream,
      this.#subjects.inbox(member),
      seq,
    );
    this.#counted.set(member, { size: found, seq });
    return found > size;
  }

  async #list(pattern: string, prefix: string, after: string, limit: number): Promise<string[]> {
    const seq = await this.#barrier.pass();
    const key = `${seq} ${pattern}`;
    const listing =
      this.#listing.get(key) ?? this.#read(pattern, seq).finally(() => this.#listing.delete(key));
    this.#listing.set(key, listing);
    return (await listing).range(prefix, after, limit).map(([name]) => name);
  }

  async #read(pattern: string, seqMin: number): Promise<SortedMap<true>> {
    const names = new SortedMap<true>();
    for (const subject of await storedSubjects(this.#broker, this.#subjects.logStream, pattern, seqMin)) {
      names.set(decodeName(subject.slice(pattern.length - 1)), true);
      if (names.size % NAMES_PER_TURN === 0) await nextTurn();
    }
    return names;
  }
}
