import { setTimeout as delay } from "node:timers/promises";
import { BrokerError } from "../error.js";
import type { Connection } from "../link/connection.js";
import { type ReadBounds, Reader, type StreamMessage } from "./reader.js";
import { findMessage } from "./reads.js";

export interface Span {
  readonly stream: string;
  /** May hold wildcards. */
  readonly subject: string;
  readonly afterSeq: number;
  readonly lastSeq: number;
}

/** Up to this many messages, a request for each is quicker than setting up a reader. */
const GETS_MAX = 32;

/** Every message of a span that the stream still has, in order. It throws rather than end early. */
export function scan(connection: Connection, span: Span, bounds: ReadBounds): AsyncIterable<StreamMessage[]> {
  return span.lastSeq - span.afterSeq <= GETS_MAX
    ? getEach(connection, span)
    : readThrough(connection, span, bounds);
}

async function* getEach(connection: Connection, span: Span): AsyncGenerator<StreamMessage[]> {
  const seqs = Array.from({ length: span.lastSeq - span.afterSeq }, (_, index) => span.afterSeq + index + 1);
  const found = await Promise.all(
    seqs.map((seq) => findMessage(connection, span.stream, { seq, next_by_subj: span.subject })),
  );
  yield found.flatMap((message, index) => (message && message.seq === seqs[index] ? [message] : []));
}

async function* readThrough(
  connection: Connection,
  span: Span,
  bounds: ReadBounds,
): AsyncGenerator<StreamMessage[]> {
  const { stream, subject, lastSeq } = span;
  const { nats_timeout_ms, nats_retry_ms } = connection.conf;
  const reader = await Reader.open(connection, stream, span.afterSeq, subject);
  try {
    for (let seq = span.afterSeq, waitedMs = 0; seq < lastSeq; ) {
      const messages = await reader.take(bounds);
      const last = messages.at(-1);
      if (last) {
        seq = last.seq;
        waitedMs = 0;
        yield messages.filter((message) => message.seq <= lastSeq);
        continue;
      }
      // A reader runs dry when the rest has expired, but also when it reads from a follower that lags.
      const next = await findMessage(connection, stream, { seq: seq + 1, next_by_subj: subject });
      if (!next || next.seq > lastSeq) return;
      if (waitedMs > nats_timeout_ms)
        throw new BrokerError(`a read of ${stream} stopped short of its end`, "unanswered");
      waitedMs += await delay(nats_retry_ms, nats_retry_ms);
    }
  } finally {
    reader.close();
  }
}
