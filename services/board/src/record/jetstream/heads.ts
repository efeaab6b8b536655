import type { Broker } from "../../broker/link.js";
import { findMessage } from "../../broker/streams.js";
import { HEADS_BUCKET, streamOf, subjectOf } from "./layout.js";

interface Note {
  readonly head: number;
  readonly revision: number;
}

/**
 * Remembers each session's newest ordinal in a bucket that never expires, for when its own bucket is empty.
 * A note may lag: every post takes a revision, so the revisions since bound the ordinals since.
 */
export class Heads {
  readonly #unwritten = new Map<string, Note>();

  note(session: string, note: Note): void {
    this.#unwritten.set(session, note);
  }

  async write({ connection, conf }: Broker): Promise<void> {
    const jetstream = connection.jetstream({ timeout: conf.nats_timeout_ms });
    for (const [session, note] of [...this.#unwritten]) {
      await jetstream.publish(subjectOf(HEADS_BUCKET, session), JSON.stringify(note));
      if (this.#unwritten.get(session) === note) this.#unwritten.delete(session);
    }
  }

  /** No ordinal past this was stored up to `revision`. */
  async floor(broker: Broker, session: string, revision: number): Promise<number> {
    const query = { last_by_subj: subjectOf(HEADS_BUCKET, session) };
    const message = await findMessage(broker, streamOf(HEADS_BUCKET), query);
    const note = (message && noteOf(message.string())) ?? { head: 0, revision: 0 };
    return note.head + Math.max(revision - note.revision, 0);
  }
}

function noteOf(json: string): Note | undefined {
  const [, head, revision] = /^{"head":(\d{1,15}),"revision":(\d{1,15})}$/.exec(json) ?? [];
  return head ? { head: Number(head), revision: Number(revision) } : undefined;
}
