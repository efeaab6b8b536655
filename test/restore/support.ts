import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { boardClient, chatClient, proxyTo } from "../client/support.js";
import { storesToTest } from "../support/broker-use.js";
import { startNats } from "../support/nats-server.js";
import { startService } from "../support/service.js";

export const STORES = storesToTest("embedded", "jetstream");

export function copyFolder(from, to) {
  rmSync(to, { recursive: true, force: true });
  cpSync(from, to, { recursive: true });
}

/**
 * A service whose data can be copied and put back, as an operator would. `direct` is a client of it. Readers
 * come through `proxy`, so that a test decides what the new history holds before they see it.
 */
export async function startRestorable(scope, name, store, rows = {}) {
  const broker = store === "jetstream" ? await startNats(scope, { sync: false }) : undefined;
  const own = { store, ...(broker && { nats_url: broker.url }), stall_ms: 50 };
  const server = await startService(scope, name, { ...own, ...rows });
  const folder = broker?.storeDir ?? server.rows.store_root;
  const backup = join(scope.tempDir(), "backup");
  const proxy = await proxyTo(scope, server);
  const connect = ({ address }) => (name === "board" ? boardClient : chatClient)(scope, { address });
  const whileStopped = async (work) => {
    await server.child.kill("SIGTERM");
    await broker?.kill("SIGTERM");
    work();
    await broker?.start();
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
