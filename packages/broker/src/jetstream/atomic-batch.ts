import { randomUUID } from "node:crypto";
import { BrokerError, fromApiError } from "../error.js";
import { type Broker, jsonOf, type Outgoing } from "../exchange.js";
import type { Reply } from "./api.js";
import type { Ack } from "./writes.js";

/** Marks messages as the parts of one atomic batch. Only the first and the last are answered. */
function batchParts(messages: readonly Outgoing[]): Outgoing[] {
  const id = randomUUID();
  return messages.map(({ subject, data, headers: own }, index) => {
    const isLast = index === messages.length - 1;
    const headers: Record<string, string | number> = {
      "Nats-Batch-Id": id,
      "Nats-Batch-Sequence": index + 1,
    };
    if (isLast) headers["Nats-Batch-Commit"] = 1;
    return { subject, data, headers: Object.assign(headers, own), quiet: index > 0 && !isLast };
  });
}

/**
 * Stores two or more messages with one flush, or none if the condition of any fails, and gives their seqs.
 * A leader that knows no batches stores the first as a write of its own. It is then the only one sent.
 */
export async function storeAtomically(broker: Broker, messages: readonly Outgoing[]): Promise<number[]> {
  const parts = batchParts(messages);
  const alone = await send(broker, parts.slice(0, 1));
  if (alone) return [alone.seq];
  const ack = await send(broker, parts.slice(1));
  if (ack?.count !== messages.length)
    throw new BrokerError("the broker did not say that it stored the whole batch", "unanswered");
  return messages.map((_, index) => ack.seq - messages.length + 1 + index);
}

/** A part that is only taken into a batch gets an empty reply, and no ack. */
async function send(broker: Broker, requests: readonly Outgoing[]): Promise<Ack | undefined> {
  let reply: Reply<Ack> | undefined;
  await broker.exchange({
    requests,
    receive(message) {
      if (message.data.length > 0) reply = jsonOf(message);
      return true;
    },
  });
  if (reply?.error) throw fromApiError(reply.error);
  if (reply?.duplicate) throw new BrokerError("another write has taken this one's place", "conflict");
  return reply as Ack | undefined;
}
