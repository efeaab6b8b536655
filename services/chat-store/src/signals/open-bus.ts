import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../conf.js";
import type { PostgresStorage } from "../storage/postgres/postgres-storage.js";
import type { ChatStorage } from "../storage/storage.js";
import type { SignalBus, SignalListener } from "./signal.js";

export async function openBus(
  storage: ChatStorage,
  conf: ChatConf,
  host: Host,
  listener: SignalListener,
): Promise<SignalBus> {
  const url = conf.postgres_listen_url ?? conf.postgres_url;
  if (url && conf.store === "postgres") {
    const { PostgresBus } = await import("./postgres-bus.js");
    return new PostgresBus(storage as PostgresStorage, url, listener, conf, host).open();
  }
  return {
    isCutOff: false,
    send: async (signal) => listener.signalled(signal),
    arrivedBefore: () => undefined,
    close: async () => {},
  };
}
