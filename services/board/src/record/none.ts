import type { BoardConf } from "../conf.js";
import type { RecordStore, SessionRecord } from "./record.js";

/** Past this many expired sessions their names are forgotten, and every new session starts above them all. */
const RETIRED_MAX = 100_000;

interface Summary {
  readonly revision: number;
  readonly head: number;
  readonly writtenMs: number;
}

/** The store of a live-only board. It takes every write and keeps only how far each session has come. */
export class NoStore implements RecordStore {
  readonly durable = false;
  readonly valueBytesMax = Number.POSITIVE_INFINITY;
  readonly #conf: BoardConf;
  readonly #summaries = new Map<string, Summary>();
  readonly #retiredHeads = new Map<string, number>();
  #forgottenHead = 0;

  constructor(conf: BoardConf) {
    this.#conf = conf;
  }

  record(session: string): SessionRecord {
    const revisionNow = (): number => this.#summaries.get(session)?.revision ?? 0;
    return {
      restore: async () => ({
        standing: [],
        posts: [],
        revision: revisionNow(),
        usedOrdinalMax:
          this.#summaries.get(session)?.head ?? this.#retiredHeads.get(session) ?? this.#forgottenHead,
      }),
      since: async (revision) => (revision === revisionNow() ? { parts: [], revision, floor: 0 } : undefined),
      async *postsAfter() {},
      postsAt: async () => [],
      append: async (revision, { length }, head) => {
        if (revision !== revisionNow()) return { count: 0, revision };
        this.#summaries.set(session, { revision: revision + length, head, writtenMs: Date.now() });
        this.#retiredHeads.delete(session);
        return { count: length, revision: revision + length };
      },
      wantTurn() {},
    };
  }

  async sessions(): Promise<string[]> {
    return [...this.#summaries.keys()];
  }

  async sweep(): Promise<void> {
    const expiredBefore = Date.now() - this.#conf.retention_seconds * 1000;
    for (const [session, { head, writtenMs }] of this.#summaries) {
      if (writtenMs >= expiredBefore) continue;
      this.#summaries.delete(session);
      this.#retiredHeads.set(session, head);
    }
    if (this.#retiredHeads.size <= RETIRED_MAX) return;
    for (const head of this.#retiredHeads.values()) this.#forgottenHead = Math.max(this.#forgottenHead, head);
    this.#retiredHeads.clear();
  }

  onRivalWrite(): void {}

  shareSighting(): void {}

  onRivalSighting(): void {}

  async close(): Promise<void> {}
}
