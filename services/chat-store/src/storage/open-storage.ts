import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../conf.js";
import { EmbeddedStorage } from "./embedded/embedded-storage.js";
import type { ChatStorage, StorageListener } from "./storage.js";

export function openStorage(conf: ChatConf, host: Host, listener: StorageListener): Promise<ChatStorage> {
  return EmbeddedStorage.open(conf, host, listener);
}
