import { headers as newHeaders, nuid } from "nats";
import { exchange, untilHeard } from "./exchange.js";
import type { Broker } from "./link.js";

export interface Outgoing {
  readonly subject: string;
  readonly data: Uint8Array;
  readonly headers?: Readonly<Record<string, string>>;
}

/** Stores messages after `lastSeq`, and gives how many went in, from the first, before one was turned down. */
export type BatchMethod = (broker: Broker, lastSeq: number, messages: readonly Outgoing[]) => Promise<number>;

/** The broker would not take an atomic batch just now, and stored none of it. */
export class BatchDeclined extends Error {}

export const MESSAGE_ID = "Nats-Msg-Id";
const EXPECTED_SEQ = "Nats-Expected-Last-Sequence";
const CONFLICTS = new Set([10070, 10071, 10158, 10164, 10201]);
const DECLINED = new Set([10174, 10176, 10199, 10210]);

interface Ack {
  readonly duplicate?: boolean;
  readonly error?: { readonly err_code: number; readonly description: string };
}

export const oneByOne: BatchMethod = async (broker, lastSeq, messages) => {
  for (const [index, message] of messages.entries()) {
    const place = { [EXPECTED_SEQ]: String(lastSeq + index), [MESSAGE_ID]: `after ${lastSeq + index}` };
    if (!(await untilHeard(broker, () => send(broker, [withHeaders(message, place)]))).every(isStored))
      return index;
  }
  return messages.length;
};

export const atomically: BatchMethod = async (broker, lastSeq, messages) => {
  const id = nuid.next();
  const parts = messages.map((message, index) =>
    withHeaders(message, {
      [MESSAGE_ID]: `after ${lastSeq + index}`,
      "Nats-Batch-Id": id,
      "Nats-Batch-Sequence": String(index + 1),
      ...(index === 0 && { [EXPECTED_SEQ]: String(lastSeq) }),
      ...(index === messages.length - 1 && { "Nats-Batch-Commit": "1" }),
    }),
  );
  const [first] = await untilHeard(broker, () => send(broker, parts.slice(0, 1)));
  if (first) return Number(isStored(first));
  return (await send(broker, parts.slice(1))).every(isStored) ? messages.length : 0;
};

export const chained: BatchMethod = async (broker, lastSeq, messages) => {
  const id = nuid.next();
  const links = messages.map((message, index) =>
    withHeaders(message, {
      [MESSAGE_ID]: `${id}${index}`,
      ...(index === 0
        ? { [EXPECTED_SEQ]: String(lastSeq) }
        : { "Nats-Expected-Last-Msg-Id": `${id}${index - 1}` }),
    }),
  );
  if (!(await untilHeard(broker, () => send(broker, links.slice(0, 1)))).every(isStored)) return 0;
  return links.length === 1 ? 1 : 1 + (await send(broker, links.slice(1))).filter(isStored).length;
};

function withHeaders(message: Outgoing, headers: Record<string, string>): Outgoing {
  return { ...message, headers: { ...message.headers, ...headers } };
}

/** Gives the acks. A part of an atomic batch that is not the last gets an empty reply, which is left out. */
async function send(broker: Broker, messages: readonly Outgoing[]): Promise<Ack[]> {
  const acks: Ack[] = [];
  let replies = 0;
  await exchange(broker, {
    send(reply) {
      for (const { subject, data, headers = {} } of messages) {
        const sent = newHeaders();
        for (const [name, value] of Object.entries(headers)) sent.set(name, value);
        broker.connection.publish(subject, data, { reply, headers: sent });
      }
    },
    receive(reply) {
      if (reply.data.length > 0) acks.push(reply.json<Ack>());
      return ++replies === messages.length;
    },
  });
  return acks;
}

function isStored({ error, duplicate }: Ack): boolean {
  if (error && DECLINED.has(error.err_code)) throw new BatchDeclined(error.description);
  if (error && !CONFLICTS.has(error.err_code)) throw new Error(error.description);
  return !error && !duplicate;
}
