import { LRUCache } from "lru-cache";

/** Past this many characters of names, the oldest sightings are forgotten. */
const NAMES_CHARS_MAX = 4 * 1024 * 1024;
/** What a sighting costs beside its names, in characters. */
const ENTRY_CHARS = 64;

/**
 * When panes were last seen, by this replica or another. It is never stored. It is kept apart from the
 * sessions, so that one that is loaded later, or again, does not take a busy pane for a silent one.
 */
export class Sightings {
  readonly #seenMs = new LRUCache<string, number>({
    maxSize: NAMES_CHARS_MAX,
    sizeCalculation: (_, key) => key.length + ENTRY_CHARS,
  });

  /** 0 if the pane has not been seen. */
  lastMs(session: string, paneId: string): number {
    return this.#seenMs.peek(`${session}/${paneId}`) ?? 0;
  }

  add(session: string, paneId: string, atMs: number): void {
    this.#seenMs.set(`${session}/${paneId}`, Math.max(atMs, this.lastMs(session, paneId)));
  }
}
