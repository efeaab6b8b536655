import { Groups } from "../model/groups.js";

/** The calls that wait for news of a pane, by their concerns. A write costs nothing for those that it does not concern. */
export class PaneWaits {
  readonly #byConcern = new Groups<() => void>();

  get isEmpty(): boolean {
    return this.#byConcern.isEmpty;
  }

  /** Resolves at the next news of one of the concerns, after `waitMs`, or when the signal aborts. */
  next(concerns: readonly string[], waitMs: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", end);
        for (const concern of concerns) this.#byConcern.delete(concern, end);
        resolve();
      };
      const timer = setTimeout(end, signal.aborted ? 0 : waitMs);
      signal.addEventListener("abort", end);
      for (const concern of concerns) this.#byConcern.add(concern, end);
    });
  }

  tell(concerns: Iterable<string>): void {
    for (const concern of concerns) for (const end of this.#byConcern.get(concern)) end();
  }

  tellAll(): void {
    this.tell(this.#byConcern.names());
  }
}
