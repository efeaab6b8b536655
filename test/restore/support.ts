import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { boardClient, chatClient, proxyTo } from "../client/support.js";
import { PATIENT } from "../cluster/support.js";
import { startNats } from "../support/nats-server.js";
import { giveToServer } from "../support/postgres-programs.js";
import { startPostgres } from "../support/postgres-server.js";
import { startService } from "../support/service.js";

/** Starts the server that holds a store's data, and gives the rows that reach it. */
const KEEPERS = {
  async jetstream(scope) {
    const broker = await startNats(scope, { sync: false });
    return { keeper: broker, folder: broker.storeDir, rows: { nats_url: broker.url } };
  },
  async postgres(scope) {
    const database = await startPostgres(scope);
    return { keeper: database, folder: database.dataDir, rows: { ...PATIENT, postgres_url: database.url } };
  },
};

export async function copyFolder(from, to) {
  rmSync(to, { recursive: true, force: true });
  cpSync(from, to, { recursive: true });
  await giveToServer(to);
}

/**
 * A service whose data can be copied and put back, as an operator would. `direct` is a client of it. Readers
 * come through `proxy`, so that a test decides what the new history holds before they see it.
 */
export async function startRestorable(scope, name, store, rows = {}) {
  const kept = await KEEPERS[store]?.(scope);
  const server = await startService(scope, name, { store, stall_ms: 50, ...kept?.rows, ...rows });
  const folder = kept?.folder ?? server.rows.store_root;
  const backup = join(scope.tempDir(), "backup");
  const proxy = await proxyTo(scope, server);
  const connect = ({ address }) => (name === "board" ? boardClient : chatClient)(scope, { address });
  const whileStopped = async (work) => {
    await server.child.kill("SIGTERM");
    await kept?.keeper.kill("SIGINT");
    await work();
    await kept?.keeper.start();
    await server.start();
  };
  return {
    server,
    proxy,
    direct: connect(server),
    newReader: () => connect(proxy),
    backUp: () => whileStopped(() => copyFolder(folder, backup)),
    restore: () => whileStopped(() => copyFolder(backup, folder)),
  };
}

export const CHANGED = { reason: "HISTORY_CHANGED", code: 9 };

/** Takes events from a loop up to `caught_up`, and leaves the loop open. */
export async function backlogOf(loop) {
  const events = [];
  for (let event = (await loop.next()).value; event.type !== "caught_up"; event = (await loop.next()).value)
    events.push(event);
  return events;
}
