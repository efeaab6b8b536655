import { setTimeout as delay } from "node:timers/promises";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { findStream, type StreamInfo } from "@postroom/broker/jetstream/streams";
import type { Connection } from "@postroom/broker/link/connection";
import type { BoardConf } from "../../conf.js";
import type { Progress } from "../../model/board.js";
import { progressIn } from "../codec.js";
import { dropExpired } from "./ageing.js";
import type { HeadNotes } from "./head-notes.js";
import { bucketOf, streamOf, trustMs } from "./layout.js";
import { Lease, readNote, settledNote } from "./lease.js";

// The two ways in which a session's bucket goes: all that it held has expired, or an admin deletes it.

/** Drops what has expired, and the bucket once that has left nothing. Any number of replicas may try at once. */
export async function sweepBucket(
  connection: Connection,
  conf: BoardConf,
  headNotes: HeadNotes,
  session: string,
): Promise<void> {
  const stream = streamOf(bucketOf(session));
  const [found, { doomed }] = await Promise.all([
    findStream(connection, stream),
    readNote(connection, session),
  ]);
  if (found && !doomed) await dropExpired(connection, conf, bucketOf(session), found);
  if (!doomed && !hasExpired(conf, found)) return;
  const note = await settledNote(connection, session);
  // The lease proves only that the bucket was not replaced since `note` was read, so it is read again.
  const info = await findStream(connection, stream);
  if (!info || !hasExpired(conf, info)) return;
  const revision = info.state.last_seq;
  const head = await headNotes.usedOrdinalMax(connection, session, revision, note.head);
  const lease = await Lease.after(connection, session, note);
  if (await lease?.fence(revision)) await lease?.update({ head, doomed: true });
  await lease?.end();
}

/** Deletes the session's bucket whatever it holds. False if there is none. */
export async function retireNow(
  connection: Connection,
  conf: BoardConf,
  session: string,
  known: Progress,
  askForTurn: () => void,
): Promise<boolean> {
  const stream = streamOf(bucketOf(session));
  const lease = await Lease.take(connection, session);
  try {
    for (let attempts = 0; attempts < conf.write_attempts_max; attempts++) {
      askForTurn();
      const revision = (await findStream(connection, stream))?.state.last_seq;
      if (revision === undefined) return false;
      if (!(await lease.fence(revision))) continue;
      // A rival may have written since `known` was read.
      const last = await findMessage(connection, stream, { seq: revision, next_by_subj: ">" });
      const { head, intake } = (last && progressIn(last.data)) ?? known;
      const deletion = { count: (lease.note.deletion?.count ?? 0) + 1, intake };
      await lease.update({ head: Math.max(head, known.head), doomed: true, deletion });
      await delay(2 * trustMs(conf));
      return true;
    }
    throw new Error("other replicas won all write_attempts_max");
  } finally {
    await lease.end();
  }
}

/** A bucket that has never been written to may be about to get its first entry. */
function hasExpired(conf: BoardConf, info: StreamInfo | undefined): boolean {
  if (info?.state.bytes !== 0) return false;
  return info.state.last_seq > 0 || Date.now() - Date.parse(info.created) > conf.retention_seconds * 1000;
}
