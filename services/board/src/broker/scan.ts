import { setTimeout as delay } from "node:timers/promises";
import { Cursor, type StreamMessage } from "./cursor.js";
import type { Broker } from "./link.js";
import { findMessage } from "./streams.js";

export interface Span {
  readonly stream: string;
  /** May hold wildcards. */
  readonly subject: string;
  readonly afterSeq: number;
  readonly lastSeq: number;
}

/** Up to this many messages, a request for each is quicker than setting up a cursor. */
const GETS_MAX = 32;

/** Every message of a span that the stream still has, in order. It throws rather than end early. */
export function scan(broker: Broker, span: Span): AsyncIterable<StreamMessage[]> {
  return span.lastSeq - span.afterSeq <= GETS_MAX ? getEach(broker, span) : readThrough(broker, span);
}

async function* getEach(broker: Broker, span: Span): AsyncGenerator<StreamMessage[]> {
  const seqs = Array.from({ length: span.lastSeq - span.afterSeq }, (_, index) => span.afterSeq + index + 1);
  const found = await Promise.all(
    seqs.map((seq) => findMessage(broker, span.stream, { seq, next_by_subj: span.subject })),
  );
  yield found.flatMap((message, index) => (message && message.seq === seqs[index] ? [message] : []));
}

async function* readThrough(broker: Broker, span: Span): AsyncGenerator<StreamMessage[]> {
  const { stream, subject, lastSeq } = span;
  const { nats_timeout_ms, nats_retry_ms } = broker.conf;
  const cursor = await Cursor.open(broker, stream, span.afterSeq, subject);
  try {
    for (let seq = span.afterSeq, waitedMs = 0; seq < lastSeq; ) {
      const messages = await cursor.take();
      const last = messages.at(-1);
      if (last) {
        seq = last.seq;
        waitedMs = 0;
        yield messages.filter((message) => message.seq <= lastSeq);
        continue;
      }
      // A cursor runs dry when the rest has expired, but also when it reads from a follower that lags.
      const next = await findMessage(broker, stream, { seq: seq + 1, next_by_subj: subject });
      if (!next || next.seq > lastSeq) return;
      if (waitedMs > nats_timeout_ms) throw new Error(`a read of ${stream} stopped short of its end`);
      waitedMs += await delay(nats_retry_ms, nats_retry_ms);
    }
  } finally {
    cursor.close();
  }
}
