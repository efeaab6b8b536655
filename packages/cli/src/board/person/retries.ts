import type { Notice } from "./notices.js";

/** The pause after each failure. They span about two hours, so that a notice outlasts a webhook's outage. */
const PAUSES_MS = [5, 15, 60, 300, 900, 1800, 3600].map((seconds) => seconds * 1000);
const WAITING_MAX = 1000;

/** The notices whose command has failed, and when each is to be tried again. */
export class Retries {
  readonly #dueMs = new Map<Notice, number>();
  readonly #failures = new WeakMap<Notice, number>();

  /** Gives the pause before its next try, or nothing if it is given up. */
  add(notice: Notice, nowMs: number): number | undefined {
    const failures = this.#failures.get(notice) ?? 0;
    const pauseMs = PAUSES_MS[failures];
    if (pauseMs === undefined || this.#dueMs.size >= WAITING_MAX) return undefined;
    this.#failures.set(notice, failures + 1);
    this.#dueMs.set(notice, nowMs + pauseMs);
    return pauseMs;
  }

  /** Takes out the first that is due. */
  take(nowMs: number): Notice | undefined {
    const [notice] = [...this.#dueMs].find(([, dueMs]) => dueMs <= nowMs) ?? [];
    if (notice) this.#dueMs.delete(notice);
    return notice;
  }
}
