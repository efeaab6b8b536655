// When the person was last at a session, on the server's clock. A closed or hidden tab, a sleeping machine and a lost
// connection all leave the same trace: a gap between two notes of the time.

import { effect, type Signal, untracked } from "@preact/signals";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { route } from "../state/route.js";
import { keepSession, recall, remember, storedSignal } from "../state/stored.js";
import { type Headline, headlinesOf } from "./headlines.js";

const AWAY_MS_MIN = 3 * 60_000;
export const SUMMED_DAYS_MAX = 7;
const SUMMED_MS_MAX = SUMMED_DAYS_MAX * 86_400_000;
/** The pause after a summary has failed, and how many times longer each next one is. */
const [RETRY_MS, RETRY_GROWTH] = [30_000, 4];
const ITEMS = 20;

export interface Absence {
  /** 0 if the person has never been away. */
  readonly sinceMs: number;
  readonly backMs: number;
  /** The ordinal of the newest post then, by which to tell a later session of this name. */
  readonly head: number;
  /** It is still to be summed up. */
  readonly due: boolean;
  /** Neither has its card been closed, nor its digest opened. */
  readonly unread: boolean;
  /** The card's lines. Empty if nothing happened, or the card has been closed. */
  readonly headlines: readonly Headline[];
  /** Why the card does not tell all, if it does not. */
  readonly lack: "" | "record" | "failed";
}

export const NO_CARD = { due: false, unread: false, headlines: [], lack: "" } as const;
const NONE: Absence = { sinceMs: 0, backMs: 0, head: 0, ...NO_CARD };

export function isCut({ sinceMs, backMs }: Absence): boolean {
  return backMs - sinceMs >= SUMMED_MS_MAX;
}

let watched: { board: Board; stop(): void } | undefined;

/** The last absence from a board. From the first call on, the person's presence there is noted on every screen. */
export function absenceFrom(board: Board): Signal<Absence> {
  const absence = storedSignal("localStorage", `absence ${board.session}`, NONE);
  if (watched?.board !== board) {
    watched?.stop();
    watched = { board, stop: watch(board, absence) };
  }
  return absence;
}

function watch(board: Board, absence: Signal<Absence>): () => void {
  const { session } = board;
  let [askAtMs, pauseMs] = [0, RETRY_MS];
  const note = (): void => {
    const now = nowMs.value;
    const follows = board.starts.value > 0 && !board.problem.value && route.value.session === session;
    if (!follows || document.hidden) return;
    const hereMs = recall("localStorage", `here ${session}`, now);
    remember("localStorage", `here ${session}`, now);
    const last = absence.peek();
    if (now - hereMs >= AWAY_MS_MIN) {
      // A summary that was never read is part of the next.
      const carried = last.due || last.unread;
      const sinceMs = Math.max(carried ? last.sinceMs : hereMs, now - SUMMED_MS_MAX);
      const head = untracked(() => board.head);
      absence.value = { ...(carried ? last : NONE), sinceMs, backMs: now, head, due: true };
    }
    if (performance.now() < askAtMs || !isOwed(absence.peek())) return;
    askAtMs = Infinity;
    void untracked(() => sumUp(session, absence)).then((worked) => {
      [askAtMs, pauseMs] = worked ? [0, RETRY_MS] : [performance.now() + pauseMs, pauseMs * RETRY_GROWTH];
    });
  };
  const check = (): void => {
    if (board.starts.value === 0 || board.older.value === "unreadable") return;
    const empty = board.isEmpty.value;
    untracked(() => {
      if (!empty) keepSession(session);
      const { sinceMs, head } = absence.value;
      const outlived = empty || head > board.head || (head > 0 && head <= board.gone);
      if (sinceMs > 0 && outlived) absence.value = NONE;
    });
  };
  const stops = [effect(check), effect(note)];
  document.addEventListener("visibilitychange", note);
  return () => {
    for (const stop of stops) stop();
    document.removeEventListener("visibilitychange", note);
  };
}

function isOwed({ due, lack }: Absence): boolean {
  return due || lack === "failed";
}

async function sumUp(session: string, absence: Signal<Absence>): Promise<boolean> {
  const { sinceMs, backMs } = absence.value;
  const digest = await call("digest", { session, sinceMs, limit: ITEMS }).catch(() => undefined);
  const present = absence.value;
  if (present.backMs === backMs && (digest ? isOwed(present) : present.due)) {
    const headlines = digest && !digest.quiet ? headlinesOf(digest) : [];
    const lack = !digest ? "failed" : digest.missing.length > 0 ? "record" : "";
    const unread = (present.due || present.unread) && (!digest || headlines.length > 0);
    absence.value = { ...present, due: false, unread, headlines, lack };
  }
  return digest !== undefined;
}
