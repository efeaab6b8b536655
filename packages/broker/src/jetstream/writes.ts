import { BrokerError } from "../error.js";
import type { Broker, Outgoing } from "../exchange.js";
import { apiRequest, ask, nanos } from "./api.js";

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
  /** How many messages an atomic batch held. `seq` is that of its last. */
  readonly count?: number;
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
  return store(broker, placedAfter(broker, lastSeq, message));
}

/** A stream on a cluster can have more copies than this replica's conf asks for. */
export function mayHaveCopies({ conf, clustered }: Broker): boolean {
  return conf.nats_replicas > 1 || clustered;
}

/** The message with the headers that make it the compare-and-set of `storeAfter`. */
export function placedAfter(broker: Broker, lastSeq: number, message: Outgoing): Outgoing {
  const { subject, data } = message;
  const headers: Record<string, string | number> = { "Nats-Expected-Last-Subject-Sequence": lastSeq };
  if (mayHaveCopies(broker)) headers[MESSAGE_ID] = lastSeq === 0 ? subject : `after ${lastSeq}`;
  return { subject, data, headers: Object.assign(headers, message.headers) };
}

export async function deleteMessage(broker: Broker, stream: string, seq: number): Promise<void> {
  await ask(broker, apiRequest(`STREAM.MSG.DELETE.${stream}`, { seq, no_erase: true }));
}
