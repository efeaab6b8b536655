// A broker drops every entry at its stream's max_age, even while no board is running to renew the tasks. So a bucket
// that has had tasks is ageless, and the board's sweep drops what has expired around them.

import { findMessage } from "@postroom/broker/jetstream/reads";
import { alignStream, findStream, purgeBefore, type StreamInfo } from "@postroom/broker/jetstream/streams";
import type { Connection } from "@postroom/broker/link/connection";
import type { BoardConf } from "../../conf.js";
import { TASK_PREFIX } from "../keys.js";
import { AGELESS_NS, DELETION_HEADER, streamOf, subjectOf, trustMs } from "./layout.js";

export async function makeAgeless(connection: Connection, bucket: string): Promise<void> {
  const info = await findStream(connection, streamOf(bucket));
  if (info) await alignStream(connection, info, { max_age: AGELESS_NS });
}

/** Drops the expired entries of an ageless bucket, up to the first that is a task's. That waits for a renewal. */
export async function dropExpired(
  connection: Connection,
  conf: BoardConf,
  bucket: string,
  info: StreamInfo,
): Promise<void> {
  const { first_seq: first, last_seq: last, messages } = info.state;
  if (info.config.max_age !== AGELESS_NS || messages === 0) return;
  const stream = streamOf(bucket);
  const next = (seq: number, keys: string): ReturnType<typeof findMessage> =>
    findMessage(connection, stream, { seq, next_by_subj: subjectOf(bucket, keys) });

  const expiredBeforeMs = Date.now() - conf.retention_seconds * 1000;
  let [low, end] = [first, last + 1];
  for (let probe = low; low < end; probe = Math.floor((low + end) / 2)) {
    const entry = await next(probe, ">");
    if (entry && entry.storedMs < expiredBeforeMs) low = Math.min(entry.seq + 1, end);
    else end = probe;
  }
  for (let seq = first; seq < end; ) {
    const entry = await next(seq, `${TASK_PREFIX}*`);
    if (entry && !entry.header(DELETION_HEADER)) end = Math.min(end, entry.seq);
    seq = entry ? entry.seq + 1 : end;
  }
  if (end <= first) return;
  // The seqs would be those of other entries in a bucket that has been made anew.
  const askedMs = performance.now();
  const isSame = (await findStream(connection, stream))?.created === info.created;
  if (isSame && performance.now() - askedMs <= trustMs(conf)) await purgeBefore(connection, stream, end);
}
