import { API_CODE, failedWith } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { createStream } from "@postroom/broker/jetstream/streams";
import { store } from "@postroom/broker/jetstream/writes";
import { bucketConfig, HEADS_BUCKET, streamOf, subjectOf, tokenOf } from "./layout.js";

/** The bucket's bound on an account that requires one. It holds the notes of some 100,000 sessions. */
const BUCKET_BYTES = 16 * 1024 * 1024;

interface Note {
  readonly head: number;
  readonly revision: number;
}

/**
 * Remembers each session's newest ordinal in a bucket that never expires, for when its own bucket is empty.
 * A note may be out of date. Each post takes a revision, so no more ordinals than revisions can have been
 * used since it was written.
 */
export class HeadNotes {
  readonly #unwritten = new Map<string, Note>();

  async createBucket(broker: Broker): Promise<void> {
    const config = bucketConfig(HEADS_BUCKET, { num_replicas: broker.conf.nats_replicas, discard: "new" });
    try {
      await createStream(broker, config);
    } catch (error) {
      if (!failedWith(error, API_CODE.maxBytesRequired)) throw error;
      await createStream(broker, { ...config, max_bytes: BUCKET_BYTES });
    }
  }

  note(session: string, note: Note): void {
    this.#unwritten.set(session, note);
  }

  /** A note that finds no room waits for the next call, since the board can do without it. */
  async write(broker: Broker): Promise<void> {
    for (const [session, note] of [...this.#unwritten]) {
      try {
        await store(broker, { subject: subjectOfNote(session), data: JSON.stringify(note) });
      } catch (error) {
        if (failedWith(error, "streamFull", "storageFull")) return;
        throw error;
      }
      if (this.#unwritten.get(session) === note) this.#unwritten.delete(session);
    }
  }

  /** No ordinal past this was stored up to `revision`, by a session that was last retired at `retiredHead`. */
  async usedOrdinalMax(
    broker: Broker,
    session: string,
    revision: number,
    retiredHead: number,
  ): Promise<number> {
    const message = await findMessage(broker, streamOf(HEADS_BUCKET), {
      last_by_subj: subjectOfNote(session),
    });
    const stored = message && noteOf(message.data.toString());
    // A note from before the retirement counts the revisions of a bucket that is gone.
    const isCurrent = stored && (retiredHead === 0 || stored.head > retiredHead);
    const note = isCurrent ? stored : { head: retiredHead, revision: 0 };
    return note.head + Math.max(revision - note.revision, 0);
  }
}

function subjectOfNote(session: string): string {
  return subjectOf(HEADS_BUCKET, tokenOf(session));
}

function noteOf(json: string): Note | undefined {
  const [, head, revision] = /^{"head":(\d{1,15}),"revision":(\d{1,15})}$/.exec(json) ?? [];
  return head ? { head: Number(head), revision: Number(revision) } : undefined;
}
