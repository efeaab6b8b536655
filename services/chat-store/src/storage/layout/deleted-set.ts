import { type NewEntry, seal, sortable, type Table, unseal } from "./table.js";

const PAGE_SEQS = 2048;
const BITS_SET = Uint8Array.from({ length: 256 }, (_, byte) => byte.toString(2).replaceAll("0", "").length);

/** Bitmaps by their first seq. */
type Pages = Map<number, Buffer>;

/** Which of a room's seqs are deleted: bitmaps under "d<first seq>", so that counting them is cheap. */
export class DeletedSet {
  readonly #room: string;
  readonly #table: Table;
  #recent: number[] = [];

  constructor(room: string, table: Table) {
    this.#room = room;
    this.#table = table;
  }

  add(seq: number): void {
    this.#recent.push(seq);
  }

  /** A test for the seqs from `firstSeq` to `lastSeq`. */
  async between(firstSeq: number, lastSeq: number): Promise<(seq: number) => boolean> {
    const pages = await this.#pages(firstSeq, lastSeq, this.#recent);
    return (seq) => ((pages.get(pageOf(seq))?.[byteOf(seq)] ?? 0) & bitOf(seq)) !== 0;
  }

  /** How many seqs past `afterSeq` were deleted when this was called. */
  async countAfter(afterSeq: number): Promise<number> {
    const firstSeq = afterSeq + 1;
    let count = 0;
    for (const [start, page] of await this.#pages(firstSeq, Number.MAX_SAFE_INTEGER, this.#recent)) {
      const from = start < firstSeq ? byteOf(firstSeq) : 0;
      if (start < firstSeq) page[from] = page.readUInt8(from) & -bitOf(firstSeq);
      for (let at = from; at < page.length; at++) count += BITS_SET[page[at] ?? 0] ?? 0;
    }
    return count;
  }

  /**
   * Adds the changed bitmaps to `entries`. Call the result once the table has them, to drop them from
   * memory.
   */
  async checkpoint(entries: NewEntry[]): Promise<() => void> {
    const saved = [...this.#recent];
    for (const start of new Set(saved.map(pageOf))) {
      for (const page of (await this.#pages(start, start, saved)).values()) {
        const key = `d${sortable(start)}`;
        entries.push({ key, value: seal(key, page) });
      }
    }
    return () => {
      this.#recent = this.#recent.slice(saved.length);
    };
  }

  /** Copies of the bitmaps that cover a range, with `recent` set in them. */
  async #pages(firstSeq: number, lastSeq: number, recent: readonly number[]): Promise<Pages> {
    const [first, last] = [pageOf(firstSeq), pageOf(lastSeq)];
    const inRange = recent.filter((seq) => seq >= first && pageOf(seq) <= last);
    const pages: Pages = new Map();
    for (const entry of await this.#table.scan(`d${sortable(first)}`, `d${sortable(last)}\0`, Infinity)) {
      pages.set(Number.parseInt(entry.key.slice(2), 36), Buffer.from(unseal(this.#room, entry)));
    }
    for (const seq of inRange) {
      const page = pages.get(pageOf(seq)) ?? Buffer.alloc(PAGE_SEQS / 8);
      page[byteOf(seq)] = page.readUInt8(byteOf(seq)) | bitOf(seq);
      pages.set(pageOf(seq), page);
    }
    return pages;
  }
}

const pageOf = (seq: number): number => seq - (seq % PAGE_SEQS);
const byteOf = (seq: number): number => (seq % PAGE_SEQS) >> 3;
const bitOf = (seq: number): number => 1 << (seq % 8);
