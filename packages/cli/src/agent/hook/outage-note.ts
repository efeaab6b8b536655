import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/**
 * Each turn starts new waiters, and the board ends the earlier ones. While it is away they would pile up, so an
 * agent's waiters then keep a file with the start time of the latest.
 */
export class OutageNote {
  readonly #path: string;
  readonly #startedMs: number;

  /** `key` is the same for all the waiters of one agent. */
  constructor(key: readonly string[], startedMs: number) {
    const digest = [...key.join("\n")].reduce((sum, char) => (sum * 131 + char.charCodeAt(0)) % 2 ** 44, 0);
    this.#path = join(tmpdir(), `postroom-waiter-${digest.toString(36)}`);
    this.#startedMs = startedMs;
  }

  /** Notes this waiter, unless a later one has noted itself. */
  isLatest(): boolean {
    const notedMs = this.#notedMs();
    if (notedMs >= this.#startedMs) return notedMs === this.#startedMs;
    try {
      // The folder is shared, so the write must not follow a link that someone has put there.
      rmSync(this.#path, { force: true });
      writeFileSync(this.#path, String(this.#startedMs), { flag: "wx", mode: 0o600 });
    } catch {
      // Another waiter wrote it just now, or the folder is read-only. Waiting matters more.
    }
    return true;
  }

  remove(): void {
    if (this.#notedMs() === this.#startedMs) rmSync(this.#path, { force: true });
  }

  #notedMs(): number {
    try {
      return Number(readFileSync(this.#path, "utf8")) || 0;
    } catch {
      return 0;
    }
  }
}
