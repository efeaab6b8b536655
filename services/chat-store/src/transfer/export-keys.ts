import type { RoomWalk } from "../read/walk.js";
import type { TrimmedKey } from "../rules/room.js";
import { SeqSet } from "./seq-set.js";

/** Each store has its own order of keys. This many are sorted at a time, so most rooms export alike from any. */
const SORTED_KEYS_MAX = 65_536;
/** About what a key takes in memory. */
const KEY_BYTES = 128;

/** The keys of the messages before an export's first row, each once. */
export class ExportedKeys {
  readonly #walk: RoomWalk;
  readonly #firstSeq: number;
  readonly #found = new SeqSet();
  #pages: AsyncIterator<TrimmedKey[]> | undefined;
  #scansLeft: number | undefined;
  #gathered: TrimmedKey[] = [];
  /** Highest seq first, so that they are taken from the end. */
  #sorted: TrimmedKey[] = [];

  constructor(walk: RoomWalk, firstSeq: number) {
    this.#walk = walk;
    this.#firstSeq = firstSeq;
    if (firstSeq === 1) this.#scansLeft = 0;
  }

  /** About the most memory that they take. */
  get bytesMax(): number {
    return Math.min(this.#firstSeq - 1, SORTED_KEYS_MAX) * KEY_BYTES;
  }

  /** The next keys, which stay until they are dropped. It gives none while it gathers, and undefined at the end. */
  async peek(count: number): Promise<TrimmedKey[] | undefined> {
    if (this.#sorted.length === 0) {
      if (this.#scansLeft === 0) return undefined;
      await this.#gatherPage();
    }
    return this.#sorted.slice(-count).reverse();
  }

  drop(count: number): void {
    this.#sorted.length -= count;
  }

  async #gatherPage(): Promise<void> {
    const page = await this.#walk.unlessOutdated((room) => {
      // A scrub moves each key once, and may move it to where a scan has been.
      this.#scansLeft ??= room.state.erasures > room.state.scrubbed ? 2 : 1;
      this.#pages ??= room.trimmedKeys()[Symbol.asyncIterator]();
      return this.#pages.next();
    });
    if (!page || page.done) this.#pages = undefined;
    if (page?.done) this.#scansLeft = (this.#scansLeft ?? 1) - 1;
    for (const key of !page || page.done ? [] : page.value) {
      const [, seq] = key;
      if (seq >= this.#firstSeq || this.#found.has(seq)) continue;
      this.#found.add(seq);
      this.#gathered.push(key);
    }
    if (this.#scansLeft !== 0 && this.#gathered.length < SORTED_KEYS_MAX) return;
    this.#sorted = this.#gathered.sort(([, a], [, b]) => b - a);
    this.#gathered = [];
  }
}
