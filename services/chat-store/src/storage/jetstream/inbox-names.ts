import { setImmediate as nextTurn } from "node:timers/promises";
import type { Broker } from "@postroom/broker/exchange";
import { countSubjects, storedSubjects } from "@postroom/broker/jetstream/reads";
import { LRUCache } from "lru-cache";
import { SortedMap } from "../layout/sorted-map.js";
import { type Heard, inboxTopic } from "./heard.js";
import { decodeName, type Subjects } from "./subjects.js";

const NAMES_PER_TURN = 4096;
const COUNTED_MEMBERS_MAX = 16_384;
/** A listing is kept this long, and up to this many names over all members. */
const LISTING_KEEP_MS = 600_000;
const LISTED_NAMES_MAX = 200_000;

interface InboxPage {
  readonly prefix: string;
  readonly after: string;
  readonly limit: number;
  readonly exact: boolean;
}

interface Listing {
  readonly names: SortedMap<true>;
  readonly seq: number;
  /** It has been found to name a room that the member is not in. */
  outdated: boolean;
}

/**
 * Lists and counts a member's rooms in one shard, from the subjects of its marks. The broker has no ordered
 * listing, so they are all read once, and the news then adds each join. Each `seq` here is one that the barrier has just given.
 */
export class InboxNames {
  readonly #subjects: Subjects;
  readonly #broker: Broker;
  readonly #heard: Heard;
  /** Listings under way, by the barrier that they followed and their member. */
  readonly #reading = new Map<string, Promise<SortedMap<true>>>();
  readonly #listed = new LRUCache<string, Listing>({
    ttl: LISTING_KEEP_MS,
    maxSize: LISTED_NAMES_MAX,
    sizeCalculation: ({ names }) => names.size + 8,
  });
  /** The size of a member's inbox at some moment after the log reached `seq`. */
  readonly #counted = new LRUCache<string, { size: number; seq: number }>({ max: COUNTED_MEMBERS_MAX });

  constructor(broker: Broker, subjects: Subjects, heard: Heard) {
    this.#subjects = subjects;
    this.#broker = broker;
    this.#heard = heard;
  }

  /** The news tells of no leaves, so only a first page that is `exact` is sure to omit the rooms that were left. */
  async list(member: string, seq: number, { prefix, after, limit, exact }: InboxPage): Promise<string[]> {
    const kept = this.#listed.get(member);
    const startsAfresh = after === "" && (exact || kept?.outdated);
    const isWhole = kept && !startsAfresh && this.#heard.covers(kept.seq, seq);
    const names = isWhole ? kept.names : await this.#readOnce(member, seq);
    return names.range(prefix, after, limit).map(([name]) => name);
  }

  /** Takes the news of a mark. */
  add(member: string, room: string): void {
    const kept = this.#listed.peek(member);
    if (!kept) return;
    kept.names.set(room, true);
    // A new object has its size counted again.
    this.#listed.set(member, { ...kept }, { noUpdateTTL: true });
  }

  /** Has the member's next first page read from the broker. */
  doubt(member: string): void {
    const kept = this.#listed.peek(member);
    if (kept) kept.outdated = true;
  }

  /** No less than the count. Each mark takes a seq of the log, so this needs no request. */
  countAtMost(member: string, seq: number): number {
    const known = this.#counted.get(member) ?? { size: 0, seq: 0 };
    return seq >= known.seq ? known.size + seq - known.seq : Infinity;
  }

  lastCount(member: string): number {
    return this.#counted.get(member)?.size ?? 0;
  }

  async count(member: string, seq: number): Promise<number> {
    const size = await countSubjects(
      this.#broker,
      this.#subjects.logStream,
      this.#subjects.inbox(member),
      seq,
    );
    this.#counted.set(member, { size, seq });
    return size;
  }

  #readOnce(member: string, seq: number): Promise<SortedMap<true>> {
    const key = `${seq} ${member}`;
    const reading =
      this.#reading.get(key) ?? this.#read(member, seq).finally(() => this.#reading.delete(key));
    this.#reading.set(key, reading);
    return reading;
  }

  async #read(member: string, seq: number): Promise<SortedMap<true>> {
    const pattern = this.#subjects.inbox(member);
    const names = new SortedMap<true>();
    for (const subject of await storedSubjects(this.#broker, this.#subjects.logStream, pattern, seq)) {
      names.set(decodeName(subject.slice(pattern.length - 1)), true);
      if (names.size % NAMES_PER_TURN === 0) await nextTurn();
    }
    // A join that was heard of during the read may be missing from it.
    if (this.#heard.provesQuiet(inboxTopic(member), seq, 0))
      this.#listed.set(member, { names, seq, outdated: false });
    else this.doubt(member);
    return names;
  }
}
