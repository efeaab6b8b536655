import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../conf.js";
import { PostgresStorage } from "../storage/postgres/postgres-storage.js";
import type { ChatStorage } from "../storage/storage.js";
import { PostgresBus } from "./postgres-bus.js";
import type { SignalBus, SignalListener } from "./signal.js";

export async function openBus(
  storage: ChatStorage,
  conf: ChatConf,
  host: Host,
  listener: SignalListener,
): Promise<SignalBus> {
  const url = conf.postgres_listen_url ?? conf.postgres_url;
  if (url && storage instanceof PostgresStorage)
    return new PostgresBus(storage, url, listener, conf, host).open();
  return {
    isCutOff: false,
    send: async (signal) => listener.signalled(signal),
    arrivedBefore: () => undefined,
    close: async () => {},
  };
}
