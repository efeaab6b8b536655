import { findMessage } from "@postroom/broker/jetstream/reads";
import type { Connection } from "@postroom/broker/link/connection";
import { isRefusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import type { Barrier } from "./barrier.js";
import { decodeRecord, type LogRecord } from "./record.js";
import type { Snapshots } from "./snapshots.js";
import type { Subjects } from "./subjects.js";

/**
 * Stops a replica whose brokers have been restored from a backup. It remembers records and pages by their
 * stream seqs, which the restored streams give to others, and it may be about to delete pages that are in use
 * again. A new process remembers nothing, so a restart is the whole cure.
 */
export class RestoreGuard {
  readonly #subjects: Subjects;
  readonly #barrier: Barrier;
  readonly #snapshots: Snapshots;
  #probeSeq = 0;
  /** The connection of the last probe, if that probe passed. A restore ends the connection or fails a probe. */
  #unbrokenOn: Connection | undefined;

  constructor(subjects: Subjects, barrier: Barrier, snapshots: Snapshots) {
    this.#subjects = subjects;
    this.#barrier = barrier;
    this.#snapshots = snapshots;
  }

  /** Passes the barrier, and throws a StartupError if the log has lost something that this replica has seen. */
  async probe(connection: Connection): Promise<void> {
    const { newest } = this.#snapshots;
    const wasUnbroken = this.#unbrokenOn === connection;
    this.#unbrokenOn = undefined;
    const seenSeq = Math.max(this.#probeSeq, newest?.seq ?? 0);
    const seq = await this.#barrier.pass();
    // A full log gives its seq without a write, and a deposed leader can answer that from the past.
    if (seq <= seenSeq && !this.#barrier.metFullLog) throw restored(this.#subjects, seenSeq);
    // Other replicas may have written past that seq since the restore.
    if (newest && !wasUnbroken && !(await stillHolds(connection, this.#subjects, newest)))
      throw restored(this.#subjects, newest.seq);
    this.#probeSeq = Math.max(this.#probeSeq, seq);
    this.#unbrokenOn = connection;
  }
}

/**
 * Whether the log still has a record, or has dropped it only because the room has many newer ones. In that case the
 * room's first record after it has a `previous` of that seq or later.
 */
async function stillHolds(
  connection: Connection,
  subjects: Subjects,
  { seq, id, commit }: LogRecord,
): Promise<boolean> {
  const stored = await findMessage(connection, subjects.logStream, {
    seq,
    next_by_subj: subjects.room(commit.room),
  });
  // A broker that lags gives this answer too, so the replica waits instead of stopping.
  if (!stored)
    throw new Error(`record ${seq} of ${subjects.logStream} is gone; after a restore, restart this replica`);
  try {
    const found = decodeRecord(commit.room, stored);
    return found.seq === seq ? found.id === id : found.previous >= seq;
  } catch (error) {
    if (isRefusal(error, "STORE_CORRUPT")) return true;
    throw error;
  }
}

function restored(subjects: Subjects, seq: number): StartupError {
  return new StartupError(
    `the stream ${subjects.logStream} has lost what this replica saw at its seq ${seq}, as after a restore of the brokers; start the replica again`,
  );
}
