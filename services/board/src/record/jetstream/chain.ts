import { headers, nuid } from "nats";
import { exchange } from "../../broker/exchange.js";
import type { Broker } from "../../broker/link.js";
import { findMessage } from "../../broker/streams.js";
import type { Appended, Entry } from "../record.js";
import { streamOf, subjectOf } from "./layout.js";

export const MESSAGE_ID = "Nats-Msg-Id";
/** A wrong last message id, and a wrong last sequence before and since 2.11. */
const RIVAL_WROTE = new Set([10070, 10071, 10164]);

interface Ack {
  readonly seq: number;
  readonly error?: { readonly err_code: number; readonly description: string };
}

/**
 * Publishes entries without waiting between them, yet safely beside rival writers. The first expects the
 * bucket's revision and each other expects the id of the one before, so once a rival gets in, all the
 * rest fail. Expecting revisions throughout would not do: one rival entry makes the second of ours fit.
 */
export async function publishChain(
  broker: Broker,
  bucket: string,
  revision: number,
  entries: readonly Entry[],
): Promise<Appended> {
  const chain = nuid.next();
  const stored = { count: 0, revision };
  let answered = 0;
  await exchange(broker, {
    send(reply) {
      for (const [index, { key, value, deleted }] of entries.entries()) {
        const sent = headers();
        sent.set(MESSAGE_ID, `${chain}${index}`);
        if (index === 0) sent.set("Nats-Expected-Last-Sequence", String(revision));
        else sent.set("Nats-Expected-Last-Msg-Id", `${chain}${index - 1}`);
        if (deleted) sent.set("KV-Operation", "DEL");
        broker.connection.publish(subjectOf(bucket, key), value, { reply, headers: sent });
      }
    },
    receive(reply) {
      const { seq, error } = reply.json<Ack>();
      if (error && !RIVAL_WROTE.has(error.err_code)) throw new Error(error.description);
      if (!error) {
        stored.count++;
        stored.revision = Math.max(stored.revision, seq);
      }
      return ++answered === entries.length;
    },
  });
  if (stored.count < entries.length) await confirmRival(broker, bucket, stored.revision, chain);
  return stored;
}

/** A leader that has been deposed can turn a write down while the real one stores it. */
async function confirmRival(broker: Broker, bucket: string, revision: number, chain: string): Promise<void> {
  const query = { seq: revision + 1, next_by_subj: subjectOf(bucket, ">") };
  const next = await findMessage(broker, streamOf(bucket), query);
  if (!next || next.header.get(MESSAGE_ID).startsWith(chain)) {
    throw new Error("the broker turned a write down, though no rival wrote");
  }
}
