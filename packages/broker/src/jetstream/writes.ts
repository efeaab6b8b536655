import { BrokerError } from "../error.js";
import type { Broker, Outgoing } from "../exchange.js";
import { ask, nanos } from "./api.js";

export const MESSAGE_ID = "Nats-Msg-Id";

/**
 * The duplicate_window of a stream that takes compare-and-set writes, which carry their place as their id.
 *
 * A 2.10 leader checks an expected seq only after its followers have the message. Followers of a later
 * version do not check it again, so they store what the leader turns down, and the copies drift apart. Ids
 * are checked beforehand, so of two writes that race for one place, the second never reaches a follower.
 * The window is short, since the id of a write that failed holds its place for that long.
 */
export const PLACE_WINDOW_NS = nanos(10_000);

export interface Ack {
  readonly seq: number;
  readonly duplicate?: boolean;
}

/** Gives the stream seq at which the message is stored. */
export async function store(broker: Broker, message: Outgoing): Promise<number> {
  const { seq, duplicate } = await ask<Ack>(broker, message);
  if (duplicate) throw new BrokerError("another write has taken this one's place", "conflict");
  return seq;
}

/**
 * Compare-and-set on one subject: stores the message if the subject's last is at `lastSeq`, 0 meaning none.
 * A "conflict" does not prove that it is not stored, since a deposed leader can answer ahead of the real one.
 */
export function storeAfter(broker: Broker, lastSeq: number, message: Outgoing): Promise<number> {
  const { subject, data } = message;
  const headers: Record<string, string | number> = { "Nats-Expected-Last-Subject-Sequence": lastSeq };
  // A stream on a cluster can have more copies than this replica's conf asks for.
  const mayHaveCopies = broker.conf.nats_replicas > 1 || broker.clustered;
  if (mayHaveCopies) headers[MESSAGE_ID] = lastSeq === 0 ? subject : `after ${lastSeq}`;
  return store(broker, { subject, data, headers: Object.assign(headers, message.headers) });
}
