import type { BoardConf } from "../conf.js";
import { type Command, type Decision, Plan } from "../model/plan.js";
import { Quota } from "../model/quota.js";
import { ENTRY_OVERHEAD_BYTES } from "../record/record.js";
import type { RecordMirror, Write } from "./record-mirror.js";

/** The roster is written again each time this share of either of the record's bounds has gone by. */
export const RENEWAL_SHARE = 1 / 4;

/** Commands that share one write to the record. */
export interface Batch {
  readonly decisions: readonly Decision[];
  /** The decisions' changes, in order. */
  readonly writes: readonly Write[];
}

export function entryBytes({ entry }: Pick<Write, "entry">): number {
  return entry.value.length + ENTRY_OVERHEAD_BYTES;
}

/** One batch can neither push the roster out of the record, nor overrun a watcher that keeps up. */
export function batchQuota(conf: BoardConf): Quota {
  return new Quota(
    Math.min(conf.batch_entries_max, conf.watch_buffer_events),
    Math.min(conf.batch_bytes_max, conf.retention_bytes_max * RENEWAL_SHARE),
  );
}

/** Decides as many commands, from the first, as can be stored together. */
export function planBatch(
  conf: BoardConf,
  mirror: RecordMirror,
  queue: readonly { command: Command }[],
): Batch {
  const plan = new Plan(mirror.board, conf.roster_max);
  const quota = batchQuota(conf);
  const decisions: Decision[] = [];
  const writes: Write[] = [];
  for (const { command } of queue) {
    const decision = plan.decide(command);
    if (!decision) break;
    const own = decision.changes.map((change) => mirror.prepare(command, change));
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
