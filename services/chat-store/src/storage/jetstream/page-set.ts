const CHUNK_PAGES = 1024;

/** A set of pages, as bitmaps, so that all of a large store's fit in memory. */
export class PageSet {
  readonly #chunks = new Map<number, Uint8Array>();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  has(page: number): boolean {
    return ((this.#chunks.get(chunkOf(page))?.[byteOf(page)] ?? 0) & bitOf(page)) !== 0;
  }

  add(page: number): void {
    if (this.has(page)) return;
    const chunk = this.#chunks.get(chunkOf(page)) ?? new Uint8Array(CHUNK_PAGES / 8);
    chunk[byteOf(page)] = (chunk[byteOf(page)] ?? 0) | bitOf(page);
    this.#chunks.set(chunkOf(page), chunk);
    this.#size++;
  }

  /** The first page from `page` on that is not in the set. */
  firstAbsent(page: number): number {
    let absent = page;
    while (this.has(absent)) absent++;
    return absent;
  }
}

const chunkOf = (page: number): number => Math.floor(page / CHUNK_PAGES);
const byteOf = (page: number): number => (page % CHUNK_PAGES) >> 3;
const bitOf = (page: number): number => 1 << (page % 8);
