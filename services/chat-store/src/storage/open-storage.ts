import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../conf.js";
import { EmbeddedStorage } from "./embedded/embedded-storage.js";
import { PostgresStorage } from "./postgres/postgres-storage.js";
import type { ChatStorage, StorageListener } from "./storage.js";

export function openStorage(conf: ChatConf, host: Host, listener: StorageListener): Promise<ChatStorage> {
  return (conf.store === "postgres" ? PostgresStorage : EmbeddedStorage).open(conf, host, listener);
}
