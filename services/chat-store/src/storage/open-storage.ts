import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../conf.js";
import type { ChatStorage, StorageListener } from "./storage.js";

/** A back end is loaded on demand, since each takes megabytes of memory with its library. */
export async function openStorage(
  conf: ChatConf,
  host: Host,
  listener: StorageListener,
): Promise<ChatStorage> {
  const backEnd =
    conf.store === "postgres"
      ? (await import("./postgres/postgres-storage.js")).PostgresStorage
      : (await import("./embedded/embedded-storage.js")).EmbeddedStorage;
  return backEnd.open(conf, host, listener);
}
