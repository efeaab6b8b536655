import type { Msg, NatsConnection } from "nats";
import type { RoomProgress, StorageListener } from "../storage.js";
import type { Heads } from "./heads.js";
import { decodeName, FEED } from "./subjects.js";

const VERSION = "Postroom-Version";
const HEAD_SEQ = "Postroom-Head";

/** The headers that tell other replicas what a record did. */
export function progressHeaders({ version, headSeq }: RoomProgress): Record<string, number> {
  return { [VERSION]: version, [HEAD_SEQ]: headSeq };
}

/**
 * Passes on the broker's news of each message in the log. It needs no consumer, and may drop some; but
 * the log's seqs are consecutive and probes keep coming, so a loss soon shows as a gap.
 */
export function followFeed(connection: NatsConnection, heads: Heads, listener: StorageListener): void {
  let lastSeq = 0;
  const hear = ({ subject, headers }: Msg): void => {
    if (!headers) return;
    const seq = Number(headers.get("Nats-Sequence"));
    if (seq > lastSeq + 1) {
      heads.doubtAll();
      listener.mayHaveMissedNews();
    }
    lastSeq = Math.max(lastSeq, seq);
    const [kind, first, second] = subject.slice(FEED.length + 1).split(".");
    if (kind === "inbox") listener.mayHaveJoined(decodeName(first), decodeName(second));
    if (kind !== "room") return;
    const room = decodeName(first);
    heads.heardOf(room, seq);
    listener.roomChanged(room, {
      version: Number(headers.get(VERSION)),
      headSeq: Number(headers.get(HEAD_SEQ)),
    });
  };
  connection.subscribe(`${FEED}.>`, { callback: (error, message) => error ?? hear(message) });
}
