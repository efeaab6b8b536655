// When a post may wake an agent. Each sender has a budget, so that agents cannot wake each other for ever.

import type { BoardConf } from "../../conf.js";
import { RUN_LIMITS, type Run } from "./run.js";

/** An unread post. `sender` is a digest of its pane id. */
export interface Caller {
  readonly ordinal: number;
  readonly sender: string;
  readonly person: boolean;
}

/** Stands for a wake-up that is repeated, and for the senders past the limit. */
const NOBODY = "-";

/** The time from which a wake-up is worth deciding on, for an agent whose newest unread post is `newestUnread`. */
export function wakeDueMs(run: Run, newestUnread: number, { wake_retry_ms }: BoardConf): number {
  const isNews = newestUnread > run.wokenThrough;
  if (!run.resting || newestUnread === 0 || (run.wakeRefused && !isNews)) return Number.POSITIVE_INFINITY;
  const isOnItsWay = run.nudged || !isNews;
  return Math.max(run.heldUntilMs, isOnItsWay && run.wokenMs > 0 ? run.wokenMs + wake_retry_ms : 0);
}

/** The run once the unread posts have been weighed. `nudged` then says whether they wake it. */
export function withCallers(run: Run, callers: readonly Caller[], atMs: number, limits: BoardConf): Run {
  const fresh = callers.filter(({ ordinal }) => ordinal > run.wokenThrough);
  const wokenThrough = fresh.at(-1)?.ordinal ?? run.wokenThrough;
  const woken = { ...run, wokenThrough, nudged: true, wokenMs: atMs, wakeRefused: false };
  if (fresh.some(({ person }) => person)) return { ...woken, wakes: {} };

  const hasRoom = Object.keys(run.wakes).length < RUN_LIMITS.senders;
  const payer = (fresh.length > 0 ? fresh.map(({ sender }) => sender) : [NOBODY])
    .map((sender) => (hasRoom || sender in run.wakes ? sender : NOBODY))
    .find((sender) => (run.wakes[sender] ?? 0) < limits.wakes_max);
  if (payer === undefined) return { ...run, wokenThrough, nudged: false, wakeRefused: true };
  return { ...woken, wakes: { ...run.wakes, [payer]: (run.wakes[payer] ?? 0) + 1 } };
}
