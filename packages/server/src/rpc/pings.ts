import type { Http2Session } from "node:http2";

/** When the ping that a connection has yet to answer was sent. Its calls share one. */
const unanswered = new WeakMap<Http2Session, number>();

/** How long a connection has left a ping unanswered. If none is under way, this sends one. */
export function silenceOf(session: Http2Session | undefined): number {
  if (!session || session.destroyed) return 0;
  const sentMs = unanswered.get(session);
  if (sentMs !== undefined) return performance.now() - sentMs;
  unanswered.set(session, performance.now());
  session.ping(() => unanswered.delete(session));
  return 0;
}
