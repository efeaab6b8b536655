import { LATENCY_BUCKETS } from "@postroom/server/metrics";
import { Counter, exponentialBuckets, Histogram, type Registry } from "prom-client";

export interface BoardMetrics {
  readonly posts: Counter;
  readonly duplicates: Counter;
  readonly dropped: Counter;
  readonly writeErrors: Counter;
  readonly undecodable: Counter;
  readonly conflicts: Counter;
  readonly intakeLost: Counter;
  readonly flushSeconds: Histogram;
  readonly batchEntries: Histogram;
}

/** Totals over all sessions. None has a label. */
export function boardMetrics(registry: Registry): BoardMetrics {
  const registers = [registry];
  const counter = (name: string, help: string): Counter =>
    new Counter({ name: `postroom_board_${name}_total`, help, registers });
  const histogram = (name: string, help: string, buckets: number[]): Histogram =>
    new Histogram({ name: `postroom_board_${name}`, help, buckets, registers });
  return {
    posts: counter("posts", "Posts that this process accepted."),
    duplicates: counter("duplicates", "Retries that were recognised."),
    dropped: counter("dropped", "Posts that a slow watcher was not shown live."),
    writeErrors: counter("write_errors", "Posts and roster changes that were answered without being stored."),
    undecodable: counter("undecodable", "NATS messages that could not be read, or that passed a limit."),
    conflicts: counter("write_conflicts", "Writes that another replica got ahead of."),
    intakeLost: counter(
      "intake_lost",
      "NATS messages lost before the board took them in. Each replica gives them all.",
    ),
    flushSeconds: histogram("flush_seconds", "The time of one write to the record.", LATENCY_BUCKETS),
    batchEntries: histogram(
      "batch_entries",
      "Entries in one write to the record.",
      exponentialBuckets(1, 4, 6),
    ),
  };
}
