import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../conf.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Writer } from "../write/writer.js";

/** UNBUILT */
export class Retention {
  constructor(_storage: ChatStorage, _writer: Writer, _conf: ChatConf, _host: Host) {}

  async close(): Promise<void> {}
}
