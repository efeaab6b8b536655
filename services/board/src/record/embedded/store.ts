import type { Format } from "@postroom/store/format";
import { openStoreFolder } from "@postroom/store/store-folder";
import type { BoardConf } from "../../conf.js";
import { ENTRY_OVERHEAD_BYTES, type RecordStore } from "../record.js";
import { SUMMARY_PREFIX, Table } from "./table.js";

export const LMDB_FORMAT: Format = { name: "postroom-board-lmdb", version: 3 };

/** Keeps every session's record in one LMDB file under store_root. */
export async function openEmbeddedStore(conf: BoardConf): Promise<RecordStore> {
  const folder = await openStoreFolder(conf.store_root, LMDB_FORMAT);
  const record = (session: string): Table => new Table(folder.db, conf, session);
  const sessions = async (): Promise<string[]> => {
    const range = { start: Buffer.from(SUMMARY_PREFIX), end: Buffer.from(`${SUMMARY_PREFIX}\u007f`) };
    return [...folder.db.getKeys(range)].map((key) => key.toString("utf8", SUMMARY_PREFIX.length));
  };
  return {
    durable: true,
    valueBytesMax: conf.retention_bytes_max - ENTRY_OVERHEAD_BYTES,
    record,
    sessions,
    async sweep() {
      for (const session of await sessions()) await record(session).sweep();
    },
    oldestTaskMs: async (session) => record(session).oldestTaskMs(),
    onRivalWrite() {},
    shareSighting() {},
    onRivalSighting() {},
    close: folder.close,
  };
}
