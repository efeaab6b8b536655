import { compareText } from "@postroom/shared/text";

const GAPS_MAX = 8;

interface Gap {
  from: string;
  /** Not part of the gap. */
  readonly to: string;
}

/**
 * A few ranges in which a room's table is known to hold no key. A caller whose keys rise stays within one,
 * so its keys are known to be new without a read, wherever other callers' keys sort.
 */
export class KeyGaps {
  /** Those that were of use come first. A new one takes the last place, so random keys push out no other. */
  readonly #gaps: Gap[] = [];

  has(key: string): boolean {
    const gaps = this.#gaps;
    const at = gaps.findIndex(({ from, to }) => compareText(key, to) < 0 && compareText(key, from) >= 0);
    if (at > 0) gaps.unshift(...gaps.splice(at, 1));
    return at >= 0;
  }

  /** `to` is the table's first key after `from`, which it does not hold. */
  add(from: string, to: string): void {
    const known = this.#gaps.find((gap) => gap.to === to);
    if (!known) this.#gaps[Math.min(this.#gaps.length, GAPS_MAX - 1)] = { from, to };
    else if (compareText(from, known.from) < 0) known.from = from;
  }
}
