import { createInbox, type Msg } from "nats";
import type { Broker } from "./link.js";

export interface Exchange {
  /** Publishes requests that are to be answered at `inbox`. */
  send(inbox: string): void;
  /** Says whether this reply is the last. It may throw to end the exchange. */
  receive(reply: Msg): boolean;
  /** How long the broker is expected to stay silent, beyond nats_timeout_ms. */
  readonly waitMs?: number;
  readonly signal?: AbortSignal;
}

/** Gathers many replies on one inbox. Only silence times out, so a long run on a slow disk does not. */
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
      () => reject(new Error("the broker did not answer")),
      broker.conf.nats_timeout_ms + waitMs,
    );
    undo.push(() => clearTimeout(silence));
    const inbox = createInbox();
    const subscription = broker.connection.subscribe(inbox, {
      callback(error, reply) {
        silence.refresh();
        try {
          if (error) throw error;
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
