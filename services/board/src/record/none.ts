import type { RecordStore, SessionRecord } from "./record.js";

const forgetful: SessionRecord = {
  restore: async () => ({ entries: [], revision: 0, usedOrdinalMax: 0 }),
  since: async (revision) => ({ entries: [], revision }),
  async *postsAfter() {},
  append: async (revision, { length }) => ({ count: length, revision: revision + length }),
  wantTurn() {},
};

/** The store of a live-only board. It takes every write and keeps none. */
export const noStore: RecordStore = {
  durable: false,
  valueBytesMax: Number.POSITIVE_INFINITY,
  record: () => forgetful,
  sessions: async () => [],
  onRivalWrite() {},
  close: async () => {},
};
