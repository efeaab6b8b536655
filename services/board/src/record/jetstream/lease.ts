import { setTimeout as delay } from "node:timers/promises";
import { failedWith } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import { BatchWriter } from "@postroom/broker/jetstream/batch-writer";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { deleteStream, findStream } from "@postroom/broker/jetstream/streams";
import { storeAfter } from "@postroom/broker/jetstream/writes";
import type { Connection } from "@postroom/broker/link/connection";
import { z } from "zod";
import { parseJson } from "../codec.js";
import { count, intakeMark } from "../stored-value.js";
import { bucketOf, HEADS_BUCKET, streamOf, subjectOf, tokenOf } from "./layout.js";

// A broker cannot delete or fill a stream by compare-and-set, so a replica that does either takes the bucket
// for itself:
//
// 1. It takes the lease, by compare-and-set on the session's lease note.
// 2. It adds a fence to the bucket, by compare-and-set. Every other writer now loses its next write, reads the
//    record again, and there waits for the lease.
// 3. It does its work, and gives up the lease.
//
// If it dies, the next replica to wait for the lease ends it, and deletes the bucket if that is marked as doomed.

export const FENCE_KEY = "retired";
/** A lease lasts this many times nats_timeout_ms from the last change to its note. */
const LEASE_TIMEOUTS = 2;

const noteFields = z.object({
  /** No ordinal past this was used before the present bucket was made or filled. */
  head: count,
  leased: z.boolean(),
  /** The bucket holds a deleted session or part of an import, and must never be read. */
  doomed: z.boolean().optional(),
  deletion: z.object({ count, intake: intakeMark.optional() }).optional(),
});
type NoteFields = z.infer<typeof noteFields>;

export interface LeaseNote extends NoteFields {
  /** Rises with every change, and is 0 if the lease has never been taken. */
  readonly seq: number;
}

export async function readNote(broker: Broker, session: string): Promise<LeaseNote> {
  const message = await findMessage(broker, streamOf(HEADS_BUCKET), { last_by_subj: noteSubject(session) });
  const fields = message && parseJson(noteFields, message.data);
  return { head: 0, leased: false, ...fields, seq: message?.seq ?? 0 };
}

/** Waits until no replica has the lease. One that outlasts its time is ended here. */
export async function settledNote(connection: Connection, session: string): Promise<LeaseNote> {
  const { nats_timeout_ms, nats_retry_ms } = connection.conf;
  for (let seen = { seq: 0, atMs: 0 }; ; ) {
    const note = await readNote(connection, session);
    if (!note.leased) return note;
    if (note.seq !== seen.seq) seen = { seq: note.seq, atMs: performance.now() };
    if (performance.now() - seen.atMs < nats_timeout_ms * LEASE_TIMEOUTS) await delay(nats_retry_ms);
    else await (await Lease.after(connection, session, note))?.end();
  }
}

/** One replica's hold on a session's bucket. A method throws if another replica has ended the lease. */
export class Lease {
  readonly #connection: Connection;
  readonly #session: string;
  #note: LeaseNote;
  #renewedMs = 0;

  /** Undefined if the note has changed since it was read. */
  static async after(connection: Connection, session: string, note: LeaseNote): Promise<Lease | undefined> {
    const lease = new Lease(connection, session, note);
    try {
      await lease.update({ leased: true });
      return lease;
    } catch (error) {
      if (failedWith(error, "conflict")) return undefined;
      throw error;
    }
  }

  /** Waits for any other holder. */
  static async take(connection: Connection, session: string): Promise<Lease> {
    for (;;) {
      const lease = await Lease.after(connection, session, await settledNote(connection, session));
      if (lease) return lease;
      await delay(connection.conf.nats_retry_ms);
    }
  }

  private constructor(connection: Connection, session: string, note: LeaseNote) {
    this.#connection = connection;
    this.#session = session;
    this.#note = note;
  }

  get note(): LeaseNote {
    return this.#note;
  }

  /** Changes the note, which also renews the lease. */
  async update(changes: Partial<NoteFields>): Promise<void> {
    const { seq, ...fields } = { ...this.#note, ...changes };
    const sentMs = performance.now();
    const message = { subject: noteSubject(this.#session), data: JSON.stringify(fields) };
    this.#note = { ...fields, seq: await storeAfter(this.#connection, seq, message) };
    this.#renewedMs = sentMs;
  }

  /** Makes sure that most of the lease is left. */
  async keep(): Promise<void> {
    if (performance.now() - this.#renewedMs > this.#connection.conf.nats_timeout_ms / 2)
      await this.update({});
  }

  /** False if the bucket no longer ends at `revision`. */
  async fence(revision: number): Promise<boolean> {
    const bucket = bucketOf(this.#session);
    const fence = { subject: subjectOf(bucket, FENCE_KEY), data: Buffer.from(String(this.#note.seq)) };
    await this.keep();
    return (await new BatchWriter(streamOf(bucket)).write(this.#connection, revision, [fence])) > 0;
  }

  /** Gives up the lease, and first deletes the bucket if it is doomed. */
  async end(): Promise<void> {
    const stream = streamOf(bucketOf(this.#session));
    if (this.#note.doomed && (await findStream(this.#connection, stream))) {
      await this.keep();
      await deleteStream(this.#connection, stream);
    }
    await this.update({ leased: false, doomed: false });
  }
}

function noteSubject(session: string): string {
  return subjectOf(HEADS_BUCKET, `${tokenOf(session)}.retired`);
}
