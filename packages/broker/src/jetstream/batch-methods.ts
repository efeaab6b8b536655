import { randomUUID } from "node:crypto";
import { failedWith, fromApiError } from "../error.js";
import { type Broker, jsonOf, type Outgoing, untilHeard } from "../exchange.js";
import type { Reply } from "./api.js";
import { type Ack, MESSAGE_ID } from "./writes.js";

/**
 * Stores messages in order, if the stream still ends at `lastSeq`, and with no other's between them. Gives
 * how many went in, from the first, before one met a conflict.
 */
export type BatchMethod = (broker: Broker, lastSeq: number, messages: readonly Outgoing[]) => Promise<number>;

const EXPECTED_SEQ = "Nats-Expected-Last-Sequence";
/** Atomic batches are turned off, or this one was incomplete, too large, or one too many at once. */
const BATCH_DECLINED = [10174, 10176, 10199, 10210];

/**
 * Safe on any broker, at a round trip and a flush for each message. They cannot be sent together: if a rival
 * took the place of one, the next would find the seq that it expects.
 */
export const oneByOne: BatchMethod = async (broker, lastSeq, messages) => {
  for (const [index, message] of messages.entries()) {
    const seq = lastSeq + index;
    const placed = withHeaders(message, { [EXPECTED_SEQ]: seq, [MESSAGE_ID]: `after ${seq}` });
    if (!(await untilHeard(broker, () => send(broker, [placed]))).every(isStored)) return index;
  }
  return messages.length;
};

/** All or none, with one flush. The stream must have allow_atomic. */
export const atomically: BatchMethod = async (broker, lastSeq, messages) => {
  if (messages.length === 1) return oneByOne(broker, lastSeq, messages);
  const id = randomUUID();
  const parts = messages.map((message, index) =>
    withHeaders(message, {
      [MESSAGE_ID]: `after ${lastSeq + index}`,
      "Nats-Batch-Id": id,
      "Nats-Batch-Sequence": index + 1,
      ...(index === 0 && { [EXPECTED_SEQ]: lastSeq }),
      ...(index === messages.length - 1 && { "Nats-Batch-Commit": 1 }),
    }),
  );
  try {
    // A leader that knows no batches acks the first part as a write of its own, and must not get the rest.
    const [ack] = await untilHeard(broker, () => send(broker, parts.slice(0, 1)));
    if (ack) return isStored(ack) ? 1 + (await oneByOne(broker, lastSeq + 1, messages.slice(1))) : 0;
    return (await send(broker, parts.slice(1))).every(isStored) ? messages.length : 0;
  } catch (error) {
    if (failedWith(error, ...BATCH_DECLINED)) return oneByOne(broker, lastSeq, messages);
    throw error;
  }
};

/**
 * Sends the messages together, each expecting the id of the one before, so that once a rival gets in all
 * the rest fail. Only for a lone broker: in a cluster of 2.14 or later, one such failure ruins the stream.
 */
export const chained: BatchMethod = async (broker, lastSeq, messages) => {
  const id = randomUUID();
  const chain = messages.map((message, index) =>
    withHeaders(message, {
      [MESSAGE_ID]: `${id} ${index}`,
      ...(index === 0 ? { [EXPECTED_SEQ]: lastSeq } : { "Nats-Expected-Last-Msg-Id": `${id} ${index - 1}` }),
    }),
  );
  // The first goes alone, so that a writer that is behind wastes one message and not a batch.
  if (!(await untilHeard(broker, () => send(broker, chain.slice(0, 1)))).every(isStored)) return 0;
  return chain.length === 1 ? 1 : 1 + (await send(broker, chain.slice(1))).filter(isStored).length;
};

function withHeaders(message: Outgoing, headers: Outgoing["headers"]): Outgoing {
  return { ...message, headers: { ...message.headers, ...headers } };
}

/** Gives the acks. The parts of an atomic batch before its last get empty replies, which are left out. */
async function send(broker: Broker, requests: readonly Outgoing[]): Promise<Array<Reply<Ack>>> {
  const acks: Array<Reply<Ack>> = [];
  let replies = 0;
  await broker.exchange({
    requests,
    receive(reply) {
      if (reply.data.length > 0) acks.push(jsonOf(reply));
      return ++replies === requests.length;
    },
  });
  return acks;
}

/** False for a conflict. Any other error is thrown. */
function isStored({ error, duplicate }: Reply<Ack>): boolean {
  const failure = error && fromApiError(error);
  if (failure && failure.failure !== "conflict") throw failure;
  return !failure && !duplicate;
}
