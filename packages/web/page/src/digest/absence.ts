// When the person was last at a session, on the server's clock. A closed or hidden tab, a sleeping machine and a lost
// connection all leave the same trace: a gap between two notes of the time.

import { effect, type Signal, untracked } from "@preact/signals";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { route } from "../state/route.js";
import { recall, remember, storedSignal } from "../state/stored.js";
import { type Headline, headlinesOf } from "./headlines.js";

const AWAY_MS_MIN = 3 * 60_000;
const ITEMS = 20;

export interface Absence {
  /** 0 if the person has never been away. */
  readonly sinceMs: number;
  readonly backMs: number;
  /** It is still to be summed up. */
  readonly due: boolean;
  /** Empty if nothing happened, or the card has been closed. */
  readonly headlines: readonly Headline[];
  readonly incomplete: boolean;
}

const NONE: Absence = { sinceMs: 0, backMs: 0, due: false, headlines: [], incomplete: false };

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
  let asking = false;
  const note = (): void => {
    const now = nowMs.value;
    const follows = board.starts.value > 0 && !board.problem.value && route.value.session === session;
    if (!follows || document.hidden) return;
    const hereMs = recall("localStorage", `here ${session}`, now);
    remember("localStorage", `here ${session}`, now);
    const last = absence.peek();
    if (now - hereMs >= AWAY_MS_MIN) {
      // A card that was never closed may never have been read, so the next one covers its time too.
      const sinceMs = last.due || last.headlines.length > 0 ? last.sinceMs : hereMs;
      absence.value = { ...last, sinceMs, backMs: now, due: true };
    }
    if (asking || !absence.peek().due) return;
    asking = true;
    // After a failure it stays due, and the clock's next step asks again.
    untracked(() => sumUp(session, absence))
      .catch(() => {})
      .finally(() => {
        asking = false;
      });
  };
  const stop = effect(note);
  document.addEventListener("visibilitychange", note);
  return () => {
    stop();
    document.removeEventListener("visibilitychange", note);
  };
}

async function sumUp(session: string, absence: Signal<Absence>): Promise<void> {
  const { sinceMs, backMs } = absence.value;
  const digest = await call("digest", { session, sinceMs, limit: ITEMS });
  const present = absence.value;
  if (!present.due || present.backMs !== backMs) return;
  const headlines = digest.quiet ? [] : headlinesOf(digest);
  absence.value = { sinceMs, backMs, due: false, headlines, incomplete: digest.missing.length > 0 };
}
