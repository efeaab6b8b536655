import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Each turn starts new waiters, and the board ends the earlier ones. While it is away they would pile up, so an
 * agent's waiters then keep a file with the rank of the latest.
 */
export class OutageNote {
  readonly #path: string;
  readonly #rank: number;

  /** `key` is the same for all the waiters of one agent. */
  constructor(key: readonly string[], rank: number) {
    const digest = [...key.join("\n")].reduce((sum, char) => (sum * 131 + char.charCodeAt(0)) % 2 ** 44, 0);
    this.#path = join(tmpdir(), `postroom-waiter-${digest.toString(36)}`);
    this.#rank = rank;
  }

  /** Notes this waiter, unless a later one has noted itself. */
  isLatest(): boolean {
    const noted = this.#notedRank();
    if (noted >= this.#rank) return noted === this.#rank;
    try {
      // The folder is shared, so the write must not follow a link that someone has put there.
      rmSync(this.#path, { force: true });
      writeFileSync(this.#path, String(this.#rank), { flag: "wx", mode: 0o600 });
    } catch {
      // Another waiter wrote it just now, or the folder is read-only. Waiting matters more.
    }
    return true;
  }

  remove(): void {
    if (this.#notedRank() === this.#rank) rmSync(this.#path, { force: true });
  }

  #notedRank(): number {
    try {
      return Number(readFileSync(this.#path, "utf8")) || 0;
    } catch {
      return 0;
    }
  }
}
