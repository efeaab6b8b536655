import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { startPostgresCluster } from "../../support/postgres-cluster.js";
import { startPostgres } from "../../support/postgres-server.js";

/** What initdb gives, in place of the tests' small values. */
const STOCK_SETTINGS = { shared_buffers: "128MB", wal_segment_size: "16MB", max_wal_size: "1GB" };

/** One server, or a primary whose commits wait for any one of its standbys. */
export async function startDatabase(scope, standbys = 0) {
  if (standbys > 0)
    return startPostgresCluster(scope, { standbys, synchronous: true, settings: STOCK_SETTINGS });
  const primary = await startPostgres(scope, { settings: STOCK_SETTINGS });
  return { url: primary.url, primary, servers: [primary] };
}

/** Counts the children that the process has reaped too, so one that has just ended is not lost. */
function ticksOf(pid) {
  try {
    const times = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 15);
    return times.reduce((sum, ticks) => sum + Number(ticks), 0);
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return 0;
    throw error;
  }
}

/** The CPU time that all the processes of all its servers have used. */
export function databaseCpuMicros({ servers }) {
  const parents = servers.map(({ child }) => child.process.pid);
  const children = spawnSync("pgrep", ["-P", parents.join()], { encoding: "utf8" }).stdout.match(/\d+/g);
  return [...children, ...parents].reduce((sum, pid) => sum + ticksOf(pid) * 10_000, 0);
}
