import type { BoardConf } from "../conf.js";
import type { Board } from "../model/board.js";
import { type Command, type Decision, mustBeStored, Plan } from "../model/plan.js";
import { Quota } from "../model/quota.js";
import { RENEWAL_SHARE } from "./renewal-schedule.js";
import { entryBytes, type Write, type WriteEncoder } from "./write.js";

/** Commands that share one write to the record. */
export interface Batch {
  readonly decisions: readonly Decision[];
  /** The decisions' changes, in order. */
  readonly writes: readonly Write[];
}

const STORE_FAILING: Decision = { verdict: "store-failing", changes: [] };

/** The board that a batch is decided against, and the way to encode its changes. */
interface BatchTarget {
  readonly board: Board;
  readonly encoder: WriteEncoder;
}

/**
 * The bounds of one batch. It fits in the watch buffer, so a watcher that keeps up drops nothing. It is also
 * a small part of the record, so it cannot push the roster out before the next renewal.
 */
export function batchQuota(conf: BoardConf): Quota {
  return new Quota(
    Math.min(conf.batch_entries_max, conf.watch_buffer_events),
    Math.min(conf.batch_bytes_max, conf.retention_bytes_max * RENEWAL_SHARE),
  );
}

/** Decides as many commands, from the first, as can be stored together. */
export function planBatch(
  conf: BoardConf,
  target: BatchTarget,
  commands: Iterable<Command>,
  store: "working" | "failing",
): Batch {
  const plan = new Plan(target.board, conf, store === "failing");
  const quota = batchQuota(conf);
  const decisions: Decision[] = [];
  const writes: Write[] = [];
  for (const command of commands) {
    const decision = store === "failing" && mustBeStored(command) ? STORE_FAILING : plan.decide(command);
    if (!decision) break;
    const own = decision.changes.map((change) => target.encoder.encode(command, change));
    if (!quota.take(own.reduce((sum, write) => sum + entryBytes(write), 0))) break;
    decisions.push(decision);
    writes.push(...own);
  }
  return { decisions, writes };
}

/** The decisions that hold if only the first `count` writes were stored. */
export function decisionsWithin({ decisions }: Batch, count: number): Decision[] {
  let writes = 0;
  return decisions.filter(({ changes }) => {
    writes += changes.length;
    return writes <= count;
  });
}
