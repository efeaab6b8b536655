/** A message's place in the stream that captures NATS posts, or how far a session has read that stream. */
export interface IntakeMark {
  /** It changes if the stream is made anew. */
  readonly epoch: number;
  readonly seq: number;
  /**
   * When the broker stored the message. A broker that is restored, or loses its last writes, uses seqs again, and
   * only this tells the new messages from the old. A mark that was stored in format 1 has none.
   */
  readonly ms?: number | undefined;
}

/** Whether a session that has reached one mark has taken in the message at another. */
export function covers(reached: IntakeMark | undefined, { epoch, seq, ms = 0 }: IntakeMark): boolean {
  return reached?.epoch === epoch && reached.seq >= seq && (reached.ms ?? ms) >= ms;
}

/** A session's mark once it has taken in a message. Its time never falls, though brokers' clocks may differ. */
export function movedTo(reached: IntakeMark | undefined, message: IntakeMark): IntakeMark {
  const isClockBehind = reached?.epoch === message.epoch && (reached.ms ?? 0) > (message.ms ?? 0);
  return isClockBehind ? { ...message, ms: reached.ms } : message;
}

/** The later of two marks of one session. Of two from different streams, the second. */
export function laterOf(first: IntakeMark | undefined, second: IntakeMark): IntakeMark {
  if (first?.epoch !== second.epoch) return second;
  return ((second.ms ?? 0) - (first.ms ?? 0) || second.seq - first.seq) > 0 ? second : first;
}
