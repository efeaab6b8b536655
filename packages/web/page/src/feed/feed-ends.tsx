import type { VNode } from "preact";
import type { Board } from "../state/board.js";
import { counted, number, sentence } from "../text/format.js";
import { Icon } from "../ui/icon.js";
import type { Feed } from "./feed.js";

/** Leads to the end of a list at which it grows. */
export function Newest({
  icon,
  label,
  onClick,
}: {
  icon: "up" | "down";
  label: string;
  onClick(): void;
}): VNode {
  return (
    <button type="button" class="newest" onClick={onClick}>
      <Icon name={icon} />
      {label}
    </button>
  );
}

/** Offers the posts that are being held back. */
export function HeldBack({ feed, onClick }: { feed: Feed; onClick(): void }): VNode | null {
  const waiting = feed.waiting.value.length;
  if (waiting === 0 && !feed.leftNewest.value) return null;
  const count = feed.overtaken ? `${number(waiting)}+ new posts` : counted(waiting, "new post");
  return <Newest icon="up" label={waiting > 0 ? count : "Back to the newest"} onClick={onClick} />;
}

interface MoreProps {
  list: Pick<Feed, "loading" | "problem">;
  label: string;
  onClick(): void;
}

export function More({ list, label, onClick }: MoreProps): VNode {
  const problem = list.problem.value;
  return (
    <div class="older">
      <button type="button" class="button" onClick={onClick}>
        {list.loading.value ? "Reading the record…" : label}
      </button>
      {problem && (
        <p class="problem" role="alert">
          {sentence(problem.message)}
        </p>
      )}
    </div>
  );
}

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
