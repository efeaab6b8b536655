import type { BoardConf } from "../conf.js";
import { ordinalOf } from "./keys.js";
import type { Deletion, Entry, RecordStore, SessionRecord } from "./record.js";

/** Past this many expired or deleted sessions their names are forgotten, and every new one starts above them all. */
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
  readonly #deletions = new Map<string, Deletion>();
  #forgottenHead = 0;

  constructor(conf: BoardConf) {
    this.#conf = conf;
  }

  record(session: string): SessionRecord {
    const revisionNow = (): number => this.#summaries.get(session)?.revision ?? 0;
    const advance = (revision: number, head: number): void => {
      this.#summaries.set(session, { revision, head, writtenMs: Date.now() });
      this.#retiredHeads.delete(session);
    };
    /** What the record was created from. It is given once, to the restore that follows. */
    let created: Entry[] = [];
    return {
      restore: async () => {
        const entries = created.splice(0);
        return {
          standing: entries.filter(({ key }) => ordinalOf(key) === undefined),
          postsAfter: () => [entries.filter(({ key }) => ordinalOf(key) !== undefined)],
          revision: revisionNow(),
          bytes: 0,
          usedOrdinalMax:
            this.#summaries.get(session)?.head ?? this.#retiredHeads.get(session) ?? this.#forgottenHead,
          deletion: this.#deletions.get(session),
        };
      },
      since: async (revision) => (revision === revisionNow() ? { parts: [], revision, floor: 0 } : undefined),
      wasReplaced: async () => false,
      async *postsAfter() {},
      entriesAt: async () => [],
      append: async (revision, { length }, head) => {
        if (revision !== revisionNow()) return { count: 0, revision };
        advance(revision + length, head);
        return { count: length, revision: revision + length };
      },
      create: async (entries, head) => {
        if (revisionNow() > 0) return "exists";
        created = [...entries];
        advance(entries.length, head);
        return "created";
      },
      remove: async ({ head, intake }) => {
        if (!this.#summaries.delete(session)) return false;
        this.#retiredHeads.set(session, head);
        this.#deletions.set(session, { count: (this.#deletions.get(session)?.count ?? 0) + 1, intake });
        return true;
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
    this.#deletions.clear();
  }

  /** It cannot tell, so any session that it knows may be due a renewal. */
  async oldestTaskMs(): Promise<number> {
    return 0;
  }

  onRivalWrite(): void {}

  shareSighting(): void {}

  onRivalSighting(): void {}

  async close(): Promise<void> {}
}
