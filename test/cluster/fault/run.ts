import { startCluster } from "../../support/nats-cluster.js";
import { startProxy } from "../../support/proxy.js";
import { healthIs, managerOf, startReplica } from "../support.js";
import { MONITORED, settledCopies } from "./copies.js";
import { saveEvidence, testimony } from "./evidence.js";
import { FAULTS } from "./faults.js";
import { Random } from "./random.js";
import { BUDGET, Workload } from "./workload.js";

/**
 * Runs the workload on three brokers and two replicas, with every fault once in each round, and gives its
 * History. The seed fixes the faults, their targets and each caller's choices, but not the timing.
 */
export async function runFaults(scope, { seed, rounds, compareCopies = false, log = () => {} }) {
  const cluster = await startCluster(scope, { proxied: true, lines: [MONITORED] });
  const uplinks = await Promise.all(
    [0, 1].map(() => Promise.all(cluster.servers.map(({ port }) => startProxy(scope, port)))),
  );
  const rows = {
    nats_replicas: 3,
    room_msgs_cliff: BUDGET.msgs,
    room_bytes_cliff: BUDGET.bytes,
    // Pages are deleted, and read from the broker instead of a cache, within even a short run.
    page_keep_ms: 10_000,
    cache_bytes_max: 2 * 1024 * 1024,
  };
  const replicas = await Promise.all(
    uplinks.map((proxies) =>
      startReplica(scope, proxies.map(({ address }) => `nats://${address}`).join(), rows),
    ),
  );
  const random = new Random(seed, "faults");
  const world = { cluster, replicas, uplinks, random, manager: await managerOf(cluster.servers[0], 1000) };

  const workload = new Workload(scope, seed, replicas);
  try {
    await strike(world, workload, rounds, log);
  } catch (cause) {
    const dir = saveEvidence(seed, workload.history, await testimony(world));
    throw new Error(`the run did not finish; see ${dir}`, { cause });
  }
  if (compareCopies) {
    await Promise.all(replicas.map(({ child }) => child.kill()));
    workload.history.copies = await settledCopies(cluster);
  }
  return workload.history;
}

async function strike(world, workload, rounds, log) {
  const { random, replicas } = world;
  await workload.start();
  await workload.progress();
  for (let round = 0; round < rounds; round++) {
    for (const [name, inject] of random.shuffled(Object.entries(FAULTS))) {
      log(name);
      const cure = await inject(world);
      await workload.progress();
      await cure();
      for (const replica of replicas) await healthIs(replica, "SERVING");
      await workload.progress();
    }
  }
  log("read everything back");
  await workload.finish();
}
