import { setTimeout as delay } from "node:timers/promises";
import { failedWith } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import { BatchWriter } from "@postroom/broker/jetstream/batch-writer";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { deleteStream, findStream, type StreamInfo } from "@postroom/broker/jetstream/streams";
import { storeAfter } from "@postroom/broker/jetstream/writes";
import type { Connection } from "@postroom/broker/link/connection";
import type { BoardConf } from "../../conf.js";
import type { HeadNotes } from "./head-notes.js";
import { bucketOf, HEADS_BUCKET, streamOf, subjectOf, tokenOf } from "./layout.js";

// A broker deletes a stream whatever it holds, so an expired session's bucket is deleted in four steps:
//
// 1. Take the session's lease, by compare-and-set on its retirement note. The note has its newest ordinal.
// 2. Add a fence to the empty bucket, by compare-and-set. A writer that got in first ends the attempt.
//    Any other now loses its next write, reads the record again, and there waits for the lease.
// 3. Delete the bucket, if the first half of the lease has not run out.
// 4. Give up the lease.

export const FENCE_KEY = "retired";
/** A lease lasts this many times nats_timeout_ms. */
const LEASE_TIMEOUTS = 2;

/** The last attempt to delete a session's bucket. */
export interface Retirement {
  /** Rises with every step that is noted, and is 0 if there has been no attempt. */
  readonly seq: number;
  /** The session's newest ordinal at the time. */
  readonly head: number;
  readonly leased: boolean;
}

export async function lastRetirement(broker: Broker, session: string): Promise<Retirement> {
  const message = await findMessage(broker, streamOf(HEADS_BUCKET), { last_by_subj: noteSubject(session) });
  const [, head = 0, leased] = /^{"head":(\d{1,15}),"leased":(\w+)}$/.exec(String(message?.data)) ?? [];
  return { seq: message?.seq ?? 0, head: Number(head), leased: leased === "true" };
}

/** Waits until no replica may be deleting the bucket. A lease that outlasts its time is ended here. */
export async function settledRetirement(broker: Broker, session: string): Promise<Retirement> {
  const { nats_timeout_ms, nats_retry_ms } = broker.conf;
  for (let seen = { seq: 0, atMs: 0 }; ; ) {
    const retirement = await lastRetirement(broker, session);
    if (!retirement.leased) return retirement;
    if (retirement.seq !== seen.seq) seen = { seq: retirement.seq, atMs: performance.now() };
    if (performance.now() - seen.atMs < nats_timeout_ms * LEASE_TIMEOUTS) await delay(nats_retry_ms);
    else await note(broker, session, { ...retirement, leased: false });
  }
}

/** Deletes the session's bucket if all that it held has expired. Any number of replicas may try at once. */
export async function retireIfExpired(
  connection: Connection,
  conf: BoardConf,
  headNotes: HeadNotes,
  session: string,
): Promise<void> {
  const stream = streamOf(bucketOf(session));
  if (!hasExpired(conf, await findStream(connection, stream))) return;
  const last = await settledRetirement(connection, session);
  // Read again, since the lease will vouch only for what was read after `last`.
  const info = await findStream(connection, stream);
  if (!info || !hasExpired(conf, info)) return;
  const revision = info.state.last_seq;
  const head = await headNotes.usedOrdinalMax(connection, session, revision, last.head);
  const deadlineMs = performance.now() + (conf.nats_timeout_ms * LEASE_TIMEOUTS) / 2;
  const seq = await note(connection, session, { seq: last.seq, head, leased: true });
  if (seq === undefined) return;
  const fence = { subject: subjectOf(bucketOf(session), FENCE_KEY), data: Buffer.from(String(seq)) };
  const isFenced = (await new BatchWriter(stream).write(connection, revision, [fence])) > 0;
  if (isFenced && performance.now() < deadlineMs) await deleteStream(connection, stream);
  await note(connection, session, { seq, head, leased: false });
}

/** A bucket that has never been written to may be about to get its first entry. */
function hasExpired(conf: BoardConf, info: StreamInfo | undefined): boolean {
  if (info?.state.bytes !== 0) return false;
  return info.state.last_seq > 0 || Date.now() - Date.parse(info.created) > conf.retention_seconds * 1000;
}

/** Replaces the note at `seq`, and gives the new one's. Undefined if another replica replaced it first. */
async function note(
  broker: Broker,
  session: string,
  { seq, head, leased }: Retirement,
): Promise<number | undefined> {
  try {
    return await storeAfter(broker, seq, {
      subject: noteSubject(session),
      data: JSON.stringify({ head, leased }),
    });
  } catch (error) {
    if (failedWith(error, "conflict")) return undefined;
    throw error;
  }
}

function noteSubject(session: string): string {
  return subjectOf(HEADS_BUCKET, `${tokenOf(session)}.retired`);
}
