import { Health } from "@postroom/server/health";
import { createLog, plainLinesTo } from "@postroom/server/log";
import { StartupError } from "@postroom/shared/startup-error";
import { stampOf } from "@postroom/store/format";
import { stampIn } from "@postroom/store/store-folder";
import { Registry } from "prom-client";
import type { ChatConf } from "../conf.js";
import { CHAT_FORMAT } from "../storage/format.js";
import { openStorage } from "../storage/open-storage.js";
import { findPrimary } from "../storage/postgres/primary.js";
import { storedVersion } from "../storage/postgres/schema.js";
import type { ChatStorage } from "../storage/storage.js";
import type { OldConf } from "./confs.js";
import { FolderSource } from "./folder-source.js";
import { JetStreamSource } from "./jetstream/jetstream-source.js";
import { refuseIfHalfMoved } from "./migration-record.js";
import type { Source } from "./source.js";
import { StorageSource } from "./storage-source.js";

const POSTGRES_WATCH_MS = 1000;
/** More rooms than any member is in. */
const NO_INBOX_LIMIT = 2 ** 31 - 1;

/** Each room is visited once, so holding more of them in memory would only slow the collector. */
const MEMORY_ROWS = { cache_bytes_max: 2 ** 20, journal_bytes_max: 2 ** 21 };

/** Hears of a fault of a store that ends the migration. */
type Fail = (error: Error) => void;

/** Undefined if there is no store, in which case none is created. */
export async function openSource(conf: OldConf, fail: Fail): Promise<Source | undefined> {
  const { store } = conf;
  if (store === "jetstream") return JetStreamSource.open(conf);
  const openAt = async (store_root: string): Promise<ChatStorage> => {
    const storage = await open({ ...conf, store, store_root }, fail);
    try {
      await refuseIfHalfMoved(storage);
      return storage;
    } catch (error) {
      await storage.close();
      throw error;
    }
  };
  if (store === "embedded") return FolderSource.open(conf.store_root, openAt);
  if (!(await hasTables({ ...conf, store }))) return undefined;
  return new StorageSource(await openAt(conf.store_root), POSTGRES_WATCH_MS);
}

/** The conf's limits are for new writes. What the source holds is taken whatever they say. */
export async function openTarget(conf: ChatConf, fail: Fail): Promise<ChatStorage> {
  // Opening would wait for a database that is away, and this fails at once.
  if (conf.store === "postgres") await hasTables(conf);
  const stamp = conf.store === "embedded" ? await stampIn(conf.store_root, CHAT_FORMAT) : undefined;
  // Opening it would upgrade it.
  if (stamp && stamp !== stampOf(CHAT_FORMAT))
    throw new StartupError(`it holds other data, a store of ${stamp}`);
  return open({ ...conf, inbox_rooms_max: NO_INBOX_LIMIT }, fail);
}

/** Asks without opening the store, which would create them. */
async function hasTables(conf: ChatConf): Promise<boolean> {
  if (!conf.postgres_url) return false;
  const primary = await findPrimary(conf, conf.postgres_url);
  try {
    return (await storedVersion(primary.watcher, conf.postgres_schema)) > 0;
  } finally {
    primary.close();
  }
}

/** Opens a store with no server around it. Only its errors are logged, to standard error. */
function open(conf: ChatConf, fail: Fail): Promise<ChatStorage> {
  const log = createLog("chat-store", "error", plainLinesTo(process.stderr));
  return openStorage(
    { ...conf, ...MEMORY_ROWS },
    { log, fail, health: new Health(log), metrics: new Registry() },
    {
      isWatching: false,
      roomChanged: () => {},
      joined: () => {},
      missedNews: () => {},
      historyWentBack: () =>
        fail(new Error("the database may have lost commits, as in a failover; run this again")),
    },
  );
}
