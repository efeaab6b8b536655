import { compareText } from "@postroom/shared/text";

export interface Pane {
  readonly v: number;
  readonly paneId: string;
  readonly persona: string;
  readonly ts: bigint;
  readonly lastSeenMs: number;
}

/** The registered panes of a session. */
export class Roster {
  readonly #panes = new Map<string, Pane>();
  /** Rises when a pane joins, leaves, or changes its persona or ts. A later lastSeenMs does not raise it. */
  edition = 0;

  get size(): number {
    return this.#panes.size;
  }

  has(paneId: string): boolean {
    return this.#panes.has(paneId);
  }

  list(): Pane[] {
    return [...this.#panes.values()].sort((a, b) => compareText(a.paneId, b.paneId));
  }

  register(pane: Pane): void {
    const known = this.#panes.get(pane.paneId);
    if (known?.persona !== pane.persona || known.ts !== pane.ts) this.edition++;
    this.#panes.set(pane.paneId, pane);
    if (known) this.see(pane.paneId, known.lastSeenMs);
  }

  see(paneId: string, atMs: number): void {
    const pane = this.#panes.get(paneId);
    if (pane && pane.lastSeenMs < atMs) this.#panes.set(paneId, { ...pane, lastSeenMs: atMs });
  }

  remove(paneId: string): void {
    if (this.#panes.delete(paneId)) this.edition++;
  }

  removeSilentSince(ms: number): void {
    for (const { paneId, lastSeenMs } of this.#panes.values()) if (lastSeenMs < ms) this.remove(paneId);
  }
}
