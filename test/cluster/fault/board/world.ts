import { BoardService } from "@postroom/contracts/board";
import { startCluster } from "../../../support/nats-cluster.js";
import { startProxy } from "../../../support/proxy.js";
import { startService } from "../../../support/service.js";
import { stockClient } from "../../../support/stock-client.js";
import { until } from "../../support.js";
import { healed, MONITORED } from "./brokers.js";

const ROWS = {
  // A retry is known only while its post is in the view, and the checker needs the whole record.
  max_posts: 1_000_000,
  retention_bytes_max: 1024 * 1024 * 1024,
  // Watchers are often refilled from the record.
  watch_buffer_events: 16,
};

/**
 * Starts a World: {cluster, boards, uplinks, random}. It has three brokers and two replicas. `uplinks` has each
 * replica's proxies to the brokers.
 */
export async function startWorld(scope, bin, random) {
  const cluster = await startCluster(scope, { bin, proxied: true, lines: [MONITORED] });
  const uplinks = await Promise.all(
    [0, 1].map(() => Promise.all(cluster.servers.map(({ port }) => startProxy(scope, port)))),
  );
  const urls = uplinks.map((proxies) => proxies.map(({ address }) => `nats://${address}`).join());
  const boards = await Promise.all(urls.map((url) => startBoardReplica(scope, url)));
  return { cluster, boards, uplinks, random };
}

/** Waits until every broker has healed and every replica serves. */
export async function recovered({ cluster, boards }) {
  await healed(cluster);
  for (const { address, board } of boards) {
    await until(`${address} is SERVING`, async () => (await board.health()) === "SERVING");
  }
}

async function startBoardReplica(scope, url) {
  const rows = { store: "jetstream", nats_url: url, nats_replicas: 3, ...ROWS };
  const service = await startService(scope, "board", rows);
  return Object.assign(service, { board: stockClient(scope, BoardService, service.address) });
}
