import { setTimeout as delay } from "node:timers/promises";
import { createInbox, type Msg } from "nats";
import type { Broker } from "./link.js";

/** The broker is connected, and has not answered in time. */
export class Silence extends Error {}

/** Nothing on the broker is there to take a request, so it has had no effect. */
export class Unheard extends Error {}

const NO_RESPONDERS = 503;

export interface Exchange {
  /** Publishes requests that are to be answered at `inbox`. */
  send(inbox: string): void;
  /** Says whether this reply is the last. It may throw to end the exchange. */
  receive(reply: Msg): boolean;
  /** How long the broker is expected to stay silent, beyond nats_timeout_ms. */
  readonly waitMs?: number;
  readonly signal?: AbortSignal;
}

/** Gathers many replies on one inbox. Each reply starts the timeout again. */
export function exchange(broker: Broker, { send, receive, waitMs = 0, signal }: Exchange): Promise<void> {
  const signals = signal ? [broker.lost, signal] : [broker.lost];
  const undo: Array<() => void> = [];
  return new Promise<void>((resolve, reject) => {
    for (const one of signals) {
      one.throwIfAborted();
      const abort = (): void => reject(one.reason);
      one.addEventListener("abort", abort);
      undo.push(() => one.removeEventListener("abort", abort));
    }
    const silence = setTimeout(
      () => reject(new Silence("the broker did not answer")),
      broker.conf.nats_timeout_ms + waitMs,
    );
    undo.push(() => clearTimeout(silence));
    const inbox = createInbox();
    const subscription = broker.connection.subscribe(inbox, {
      callback(error, reply) {
        silence.refresh();
        try {
          if (error) throw error;
          if (reply.headers?.code === NO_RESPONDERS)
            throw new Unheard("the stream is gone, or has no leader");
          if (receive(reply)) resolve();
        } catch (thrown) {
          reject(thrown);
        }
      },
    });
    undo.push(() => subscription.unsubscribe());
    send(inbox);
  }).finally(() => {
    for (const step of undo) step();
  });
}

/** Repeats a lone request. A new stream or cursor takes a moment to be known, and led, in a cluster. */
export async function untilHeard<T>({ conf }: Broker, attempt: () => Promise<T>): Promise<T> {
  for (let pauseMs = 1; ; pauseMs *= 2) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Unheard) || 2 * pauseMs > conf.nats_timeout_ms) throw error;
      await delay(pauseMs);
    }
  }
}
