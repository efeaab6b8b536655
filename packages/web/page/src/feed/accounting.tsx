import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { counted } from "../text/format.js";
import type { Feed } from "./feed.js";

export function lostUnread(count: number): string {
  return `${counted(count, "NATS message was", "NATS messages were")} lost unread, over all sessions.`;
}

/** Says what the feed is not showing, and what the board could not keep. */
export function Accounting({ board, feed }: { board: Board; feed: Feed }): VNode | null {
  const stats = board.fleet.value?.stats;
  const entries = feed.entries.value;
  if (!stats || (entries.length === 0 && stats.intakeLost === 0)) return null;
  const { storedPosts, undecodable, intakeLost, restoreSkipped, unknownVersion } = stats;
  const shown = feed.threaded ? counted(entries.length, "thread") : counted(entries.length, "matching post");
  const lost = board.gone;
  const facts = [
    `Showing ${shown}${feed.hasOlder.value ? "; older ones are hidden" : ""}.`,
    storedPosts > 0 && `The record holds ${counted(storedPosts, "post")}.`,
    lost > 0 && `${counted(lost, "earlier post has", "earlier posts have")} expired or been deleted.`,
    undecodable > 0 &&
      `${counted(undecodable, "NATS message was", "NATS messages were")} unreadable, and dropped.`,
    intakeLost > 0 && lostUnread(intakeLost),
    restoreSkipped > 0 && `${counted(restoreSkipped, "stored entry", "stored entries")} could not be read.`,
    unknownVersion > 0 && `${counted(unknownVersion, "post has", "posts have")} an unknown version.`,
  ];
  return <p class="fine accounting">{facts.filter(Boolean).join(" ")}</p>;
}
