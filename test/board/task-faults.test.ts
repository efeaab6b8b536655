// FAULT_SEED names the first seed, and FAULT_SEEDS says how many to run. A seed fixes the plan and every choice,
// but not the order in which calls arrive.

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect } from "vitest";
import { Random } from "../cluster/fault/random.js";
import { range } from "../support/range.js";
import { cacheDir } from "../support/scope.js";
import { test } from "../support/test.js";
import { DURABLE_STORES } from "./support.js";
import { Crew, randomPlan } from "./task-faults-crew.js";
import { isEntry, killAt, listed, startReplicas } from "./task-faults-replicas.js";
import { breachesIn, isLoss } from "./task-faults-rules.js";

const FIRST_SEED = Number(process.env.FAULT_SEED ?? 1);
const SEEDS = range(FIRST_SEED, FIRST_SEED + Number(process.env.FAULT_SEEDS ?? 1) - 1);
const TASKS = 200;
const REPLICA_KILLS = 4;
const WORKER_KILLS = 10;
const STALL_MS = 45_000;
const SHORT_LEASES = { claim_ttl_ms: 3000, dead_after_ms: 1000 };

/** Waits until so many tasks are done. False if none has been done for too long. */
async function progress(crew, count) {
  for (let done = 0, sinceMs = Date.now(); Date.now() - sinceMs < STALL_MS; await delay(50)) {
    const { counts } = await crew.look("listTasks", { pageSize: 1 });
    if (counts.done >= count) return true;
    if (counts.done > done) [done, sinceMs] = [counts.done, Date.now()];
  }
  return false;
}

async function killWorkers(crew, random) {
  for (const n of range(1, WORKER_KILLS)) {
    await progress(crew, (n * TASKS) / (WORKER_KILLS + 2));
    const busy = crew.workers.filter(({ isBusy }) => isBusy);
    random.pick(n % 3 > 0 && busy.length > 0 ? busy : crew.workers).kill();
  }
}

/** On JetStream a replica dies in the middle of a write, where there is one in time. */
async function killReplicas(crew, random) {
  for (const n of range(1, REPLICA_KILLS)) {
    await progress(crew, (n * TASKS) / (REPLICA_KILLS + 2));
    const replica = random.pick(crew.replicas);
    let entriesLeft = random.below(12);
    const lastMs = Date.now() + 2000;
    if (replica.tap)
      await killAt(replica, (frame) => (isEntry(frame) && entriesLeft-- === 0) || Date.now() > lastMs);
    await replica.service.restart("SIGKILL");
  }
}

async function historyOf(plan, crew) {
  const [replica] = crew.replicas;
  for (const [paneId, posts] of crew.inboxes)
    for (let hasMore = true; hasMore; ) {
      const afterOrdinal = BigInt(posts.at(-1)?.ordinal ?? 0);
      const unread = await crew.look("getInbox", { paneId, afterOrdinal, peek: true });
      posts.push(...unread.posts);
      hasMore = unread.hasMore;
    }
  const { holds, updates, inboxes } = crew;
  const [tasks, events] = [
    await listed(replica, "listTasks", "tasks"),
    await listed(replica, "listEvents", "events"),
  ];
  return { plan, tasks, events, holds, updates, inboxes: [...inboxes] };
}

test.for(DURABLE_STORES.flatMap((store) => SEEDS.map((seed) => [store, seed])))(
  "20 workers finish a plan by the rules, while they and the board are killed (%s, seed %i)",
  { timeout: 600_000 },
  async ([store, seed], { scope }) => {
    const replicas = await startReplicas(scope, store, SHORT_LEASES);
    const plan = randomPlan(seed, TASKS);
    await replicas[0].client.addTasks({ paneId: "lead", tasks: plan });

    const crew = new Crew(scope, seed, replicas);
    await Promise.all([
      killWorkers(crew, new Random(seed, "worker kills")),
      killReplicas(crew, new Random(seed, "replica kills")),
      progress(crew, TASKS),
    ]);
    await crew.stop();

    const history = await historyOf(plan, crew);
    const breaches = breachesIn(history);
    const evidence = join(cacheDir, `task-faults-${store}-${seed}.json`);
    if (breaches.length > 0) writeFileSync(evidence, JSON.stringify(history, null, 1));
    expect(breaches, `see ${evidence}`).toEqual([]);
    for (const replica of replicas) {
      expect(await listed(replica, "listTasks", "tasks")).toEqual(history.tasks);
      expect(await listed(replica, "listClaims", "claims")).toEqual([]);
    }

    // The run met the cases that the rules are for.
    const { updates, inboxes } = history;
    const accepted = new Set(updates.flatMap(({ state, task }) => (task ? state : [])));
    expect(accepted).toEqual(new Set(["done", "review", "active", "ready"]));
    expect(
      updates.some(({ isStale, refusal }) => isStale && refusal),
      "a stale finish was refused",
    ).toBe(true);
    expect(
      inboxes.some(([paneId, posts]) => posts.some((post) => isLoss(post, paneId))),
      "a task was lost",
    ).toBe(true);
  },
);
