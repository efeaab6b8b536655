import { join } from "node:path";
import { configure } from "@postroom/server/configure";
import { definition } from "../../../services/board/src/definition.js";
import { repoRoot } from "../../support/scope.js";

export const shipped = configure(
  definition,
  join(repoRoot, "conf/board.conf"),
  join(repoRoot, "conf/defaults"),
);

/** What makes the record drop entries within a run, if anything does. */
const RETENTION = {
  nothing: {},
  size: { retention_bytes_max: 36_000 },
  age: { retention_seconds: 3 },
};

/** A run's conf, and the chance of each fault. Each run leaves some faults out, so that others can go deep. */
export function chooseSetting(random) {
  const dropsBy = random.weighted({ nothing: 3, size: 1, age: 1 });
  const sometimes = (chance) => random.pick([0, chance / 4, chance]);
  return {
    dropsBy,
    replicaCount: random.between(2, 3),
    /** As on brokers that have atomic batches. Otherwise a rival can get in between any two entries. */
    isAtomic: random.chance(0.3),
    deletes: random.chance(0.25),
    chances: {
      slowTrip: sometimes(0.03),
      failedRead: sometimes(0.04),
      refusedWrite: sometimes(0.1),
      cutWrite: sometimes(0.1),
      pausedWrite: sometimes(0.2),
      yieldedWrite: sometimes(0.2),
      lostAnswer: sometimes(0.15),
      lateWrite: sometimes(0.1),
      missedNews: sometimes(1),
      crash: sometimes(0.004),
    },
    conf: {
      ...shipped.conf,
      store: "jetstream",
      upkeep_ms: 250,
      sweep_ms: 1000,
      claim_ttl_ms: 2000,
      wake_retry_ms: 2000,
      write_turn_ms: 20,
      write_attempts_max: random.pick([3, 32]),
      batch_entries_max: random.pick([3, 512]),
      max_posts: random.pick([8, 5000]),
      watch_buffer_events: random.pick([4, 1024]),
      view_bytes_max: random.pick([16_000, 1e8, 1e8]),
      unsaved_bytes_max: random.pick([4000, 1e8, 1e8]),
      session_idle_ms: random.pick([200, 600_000, 600_000]),
      ...RETENTION[dropsBy],
    },
  };
}
