import { runsOf } from "@postroom/shared/runs";
import { compareText } from "@postroom/shared/text";
import { RecentKeys } from "./recent-keys.js";
import { type NewEntry, seal, type Table, unseal } from "./table.js";

const RUN_BYTES = 4 * 1024;

/**
 * Finds the seq of a scoped idempotency key.
 *
 * A key that sorts after all those in the table is known to be new without a read, and such keys are
 * stored many to an entry, as lines under "K<last key>". Any other has an entry of its own, "k<key>".
 */
export class KeyIndex {
  readonly #room: string;
  readonly #table: Table;
  readonly #recent: RecentKeys;
  /** The greatest key in the table. */
  #greatestKey: string;

  constructor(room: string, table: Table, greatestKey: string) {
    this.#room = room;
    this.#table = table;
    this.#recent = new RecentKeys(greatestKey);
    this.#greatestKey = greatestKey;
  }

  add(keys: readonly string[], headSeq: number): void {
    let seq = headSeq - keys.length;
    for (const key of keys) {
      seq++;
      if (key !== "") this.#recent.add(key, seq);
    }
  }

  /** False if the key sorts after all others, as most new keys do. It reads nothing. */
  mayHold(key: string): boolean {
    return !this.#recent.isPastAll(key);
  }

  async seqOf(key: string): Promise<number | undefined> {
    const recent = this.#recent.seqOf(key);
    if (recent !== undefined || compareText(key, this.#greatestKey) > 0) return recent;
    const [own] = await this.#table.scan(`k${key}`, `k${key}\0`, 1);
    if (own) return Number(unseal(this.#room, own).toString());
    const [run] = await this.#table.scan(`K${key}`, "L", 1);
    if (!run) return undefined;
    const lines = unseal(this.#room, run);
    const line = Buffer.from(`\n${key}\t`);
    const at = lines.indexOf(line);
    return at < 0
      ? undefined
      : Number.parseInt(lines.toString("latin1", at + line.length, at + line.length + 16), 10);
  }

  /** Adds the recent keys to `entries`. Call `settle` once the table has them, to drop them from memory. */
  checkpoint(entries: NewEntry[]): { greatestKey: string; settle(): void } {
    const { sorted, forget } = this.#recent.snapshot();
    const firstPast = sorted.findIndex(([key]) => compareText(key, this.#greatestKey) > 0);
    const ascending = firstPast < 0 ? [] : sorted.slice(firstPast);
    for (const [name, seq] of sorted.slice(0, sorted.length - ascending.length)) {
      entries.push({ key: `k${name}`, value: seal(`k${name}`, String(seq)) });
    }
    for (const run of runsOf(ascending, RUN_BYTES, ([key]) => key.length)) {
      const key = `K${run.at(-1)?.[0]}`;
      entries.push({
        key,
        parts: [seal(key, run.map((pair) => `\n${pair[0]}\t${pair[1]}`).join(""))],
      });
    }
    const greatestKey = ascending.at(-1)?.[0] ?? this.#greatestKey;
    return {
      greatestKey,
      settle: () => {
        forget();
        this.#greatestKey = greatestKey;
      },
    };
  }
}
