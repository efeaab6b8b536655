/** The calls that wait for news of a pane, by their concerns. A write costs nothing for those that it does not concern. */
export class PaneWaits {
  readonly #byConcern = new Map<string, Set<() => void>>();

  get isEmpty(): boolean {
    return this.#byConcern.size === 0;
  }

  /** Resolves at the next news of one of the concerns, after `waitMs`, or when the signal aborts. */
  next(concerns: readonly string[], waitMs: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        signal.removeEventListener("abort", end);
        for (const concern of concerns) {
          const waits = this.#byConcern.get(concern);
          if (waits?.delete(end) && waits.size === 0) this.#byConcern.delete(concern);
        }
        resolve();
      };
      const timer = setTimeout(end, signal.aborted ? 0 : waitMs);
      signal.addEventListener("abort", end);
      for (const concern of concerns)
        this.#byConcern.set(concern, (this.#byConcern.get(concern) ?? new Set()).add(end));
    });
  }

  tell(concerns: Iterable<string>): void {
    for (const concern of concerns) for (const end of this.#byConcern.get(concern) ?? []) end();
  }

  tellAll(): void {
    this.tell(this.#byConcern.keys());
  }
}
