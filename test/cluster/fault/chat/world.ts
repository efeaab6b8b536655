import { startPostgresCluster } from "../../../support/postgres-cluster.js";
import { startProxy } from "../../../support/proxy.js";
import { startReplica } from "../../support.js";
import { BUDGET } from "./workload.js";

const ROWS = {
  allow_erase: true,
  room_msgs_cliff: BUDGET.msgs,
  room_bytes_cliff: BUDGET.bytes,
  // Messages are read from the database instead of a cache, within even a short run.
  cache_bytes_max: 2 * 1024 * 1024,
  // Every poll passes through a proxy in the test's own process. Late news also leaves caches stale for longer.
  postgres_poll_ms: 25,
  // A fault lasts until it has been noticed, so these set the length of a run.
  postgres_timeout_ms: 1000,
  group_lease_ms: 1000,
  erase_resume_ms: 1000,
};

/**
 * Starts a World: {cluster, chats, uplinks, random}. It has a primary whose commits wait for one of two standbys,
 * and two replicas. `uplinks` has each replica's proxies to the servers.
 */
export async function startWorld(scope, random) {
  // A replica that left flushing to the server's default would lose acknowledged writes here.
  const settings = { synchronous_commit: "off" };
  const cluster = await startPostgresCluster(scope, { standbys: 2, synchronous: true, settings });
  const uplinks = await Promise.all(
    [0, 1].map(() => Promise.all(cluster.servers.map(({ port }) => startProxy(scope, port)))),
  );
  const urlThrough = (proxies) =>
    cluster.url.replace(/(?<=@)[^/]+/, random.shuffled(proxies.map(({ address }) => address)).join());
  const chats = await Promise.all(uplinks.map((proxies) => startReplica(scope, urlThrough(proxies), ROWS)));
  return { cluster, chats, uplinks, random };
}
