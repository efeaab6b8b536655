import { crc32 } from "node:zlib";

const SPANS_MAX = 16_384;

/**
 * Compares the replies and reactions in a room's log with the counts in its timeline, in fixed memory. The seqs fall
 * into spans, each with a sum. A reply or a reaction adds a hash of its target and body, and a count takes as many away.
 */
export class CountBalance {
  readonly #firstSeq: number;
  readonly #lastSeq: number;
  readonly #seqsPerSpan: number;
  readonly #sums: Int32Array;
  readonly #excused = new Set<number>();

  constructor(firstSeq: number, lastSeq: number) {
    const count = lastSeq - firstSeq + 1;
    this.#firstSeq = firstSeq;
    this.#lastSeq = lastSeq;
    this.#seqsPerSpan = Math.max(1, Math.ceil(count / SPANS_MAX));
    this.#sums = new Int32Array(Math.ceil(count / this.#seqsPerSpan));
  }

  /** `reaction` is left out for replies. A target outside the seqs is passed over. */
  add(targetSeq: number, count: number, reaction?: Uint8Array): void {
    if (count === 0 || targetSeq < this.#firstSeq || targetSeq > this.#lastSeq) return;
    const span = this.#spanOf(targetSeq);
    // No multiple of an odd number is 0 in 32 bits, so one wrong count always shows.
    const hash = crc32(reaction ?? "", crc32(`${targetSeq}`)) | 1;
    this.#sums[span] = (this.#sums[span] ?? 0) + Math.imul(hash, count);
  }

  /** For a message whose counts changed while they were read. */
  excuse(targetSeq: number): void {
    if (targetSeq >= this.#firstSeq && targetSeq <= this.#lastSeq) this.#excused.add(this.#spanOf(targetSeq));
  }

  *problems(): Generator<string> {
    for (const [span, sum] of this.#sums.entries()) {
      if (sum === 0 || this.#excused.has(span)) continue;
      const first = this.#firstSeq + span * this.#seqsPerSpan;
      const last = Math.min(first + this.#seqsPerSpan - 1, this.#lastSeq);
      const which = first === last ? `seq ${first}` : `one of the seqs ${first} to ${last}`;
      yield `the timeline counts other replies or reactions for ${which} than the log has`;
    }
  }

  #spanOf(seq: number): number {
    return Math.floor((seq - this.#firstSeq) / this.#seqsPerSpan);
  }
}
