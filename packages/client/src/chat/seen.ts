/** Between this many of the latest deletions and twice as many are remembered. */
const DELETIONS_KEPT = 50_000;

/** What one loop has been given, so that a subscription made after a break repeats none of it. */
export class Seen {
  readonly #lastSeqs = new Map<string, number>();
  #deletions = new Set<string>();
  #olderDeletions = new Set<string>();

  lastSeq(room: string): number | undefined {
    return this.#lastSeqs.get(room);
  }

  /** Notes a seq, and says whether it is past every earlier one. */
  advance(room: string, seq: number): boolean {
    if (seq <= (this.#lastSeqs.get(room) ?? 0)) return false;
    this.#lastSeqs.set(room, seq);
    return true;
  }

  /** Notes a deletion, and says whether it is new. */
  addDeletion(room: string, seq: number): boolean {
    const key = `${seq} ${room}`;
    if (this.#deletions.has(key) || this.#olderDeletions.has(key)) return false;
    if (this.#deletions.size === DELETIONS_KEPT) {
      this.#olderDeletions = this.#deletions;
      this.#deletions = new Set();
    }
    this.#deletions.add(key);
    return true;
  }
}
