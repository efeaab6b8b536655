import type { Http2Session } from "node:http2";

interface Pings {
  /** Resolves once the latest ping that was sent is answered. */
  answered: Promise<unknown>;
  /** The same for the ping that will be sent after it, if any caller waits for one. */
  next: Promise<unknown> | undefined;
}

const pingsOf = new WeakMap<Http2Session, Pings>();

/**
 * Resolves once a ping that was sent after this call is answered, or the connection is gone. Callers share
 * pings, because Node does not send one while ten are unanswered.
 */
export function roundTrip(session: Http2Session): Promise<unknown> {
  const pings = pingsOf.get(session) ?? { answered: Promise.resolve(), next: undefined };
  pingsOf.set(session, pings);
  pings.next ??= pings.answered.then(() => {
    pings.next = undefined;
    if (!session.destroyed) pings.answered = new Promise((answered) => session.ping(answered));
    return pings.answered;
  });
  return pings.next;
}
