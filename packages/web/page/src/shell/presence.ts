// What has become of a session.

import type { Page } from "@postroom/web/protocol/common";
import { effect } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { storedSignal } from "../state/stored.js";

const SEEN_MAX = 200;

/** `vanished`: this tab has seen it, and it is gone. `missing`: there is none, and this tab never saw one. */
export type Presence = "unknown" | "there" | "deleted" | "vanished" | "missing";

const fates = storedSignal<Record<string, "seen" | "deleted">>("sessionStorage", "sessions", {});

export function noteFate(session: string, fate: "seen" | "deleted"): void {
  if (fates.peek()[session] === fate) return;
  const kept = Object.entries(fates.peek()).slice(1 - SEEN_MAX);
  fates.value = Object.fromEntries([...kept, [session, fate]]);
}

export function wasSeen(session: string): boolean {
  return Object.hasOwn(fates.value, session);
}

export function presenceOf(board: Board, names: Page<string> | undefined): Presence {
  const { session } = board;
  if (!board.isEmpty.value || names?.items.includes(session)) return "there";
  if (!names || names.more) return "unknown";
  if (!wasSeen(session)) return "missing";
  return fates.value[session] === "deleted" ? "deleted" : "vanished";
}

/**
 * Whether the session has begun again under the page, and a way to forget that. A running agent makes a new session
 * at once, so one that is deleted may never be seen empty.
 */
export function useBegunAgain(board: Board): [boolean, () => void] {
  const [begun, setBegun] = useState(false);
  useEffect(() => {
    let [starts, newest] = [board.starts.peek(), board.posts.peek().at(-1)];
    return effect(() => {
      const [posts, last] = [board.posts.value, newest];
      const restarted = board.starts.value !== starts && board.older.peek() === "none";
      if (restarted && last && board.fleet.peek()?.stats.durable) {
        const kept = posts.some((post) => post.ordinal === last.ordinal && post.arrivedMs === last.arrivedMs);
        // A record that has only lost its newest posts, as after a restore, is the same session.
        const older = posts.some((post) => post.ordinal < last.ordinal && post.arrivedMs <= last.arrivedMs);
        if (!kept && !older) setBegun(!board.isEmpty.peek());
      }
      [starts, newest] = [board.starts.value, posts.at(-1)];
    });
  }, [board]);
  return [begun, () => setBegun(false)];
}
