import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { route } from "../state/route.js";
import { Link } from "../ui/link.js";
import { Empty } from "../ui/notice.js";
import { absenceFrom, isCut } from "./absence.js";
import { Period } from "./period.js";

const HOUR_MS = 3_600_000;
const PERIODS = [
  ["1 h", 1],
  ["12 h", 12],
  ["24 h", 24],
  ["7 d", 168],
] as const;
const DEFAULT_HOURS = 12;
/** A period's link is fixed in time, so it is taken for that period while it is this close to it. */
const PERIOD_SLACK = 0.05;

export function DigestScreen({ board }: { board: Board }): VNode {
  const { since } = route.value;
  const absence = absenceFrom(board);
  const { sinceMs: leftMs, unread } = absence.value;
  const usualMs = useMemo(() => leftMs || nowMs.peek() - DEFAULT_HOURS * HOUR_MS, [since]);
  const sinceMs = since ? Number(since) : usualMs;
  useEffect(() => {
    if (unread && sinceMs === leftMs) absence.value = { ...absence.value, unread: false };
  }, [sinceMs, leftMs, unread]);
  return (
    <section class="pane digest" aria-labelledby="digest-title">
      <div class="pane-head">
        <h2 id="digest-title">While you were away</h2>
        <Periods sinceMs={sinceMs} leftMs={isCut(absence.value) ? 0 : leftMs} />
      </div>
      <div class="pane-body" tabIndex={0}>
        {/^\d{0,15}$/.test(since) ? (
          <Period key={sinceMs} board={board} sinceMs={sinceMs} />
        ) : (
          <Empty icon="alert" title="This link has no valid time">
            <p>Choose a period above.</p>
          </Empty>
        )}
      </div>
    </section>
  );
}

function Periods({ sinceMs, leftMs }: { sinceMs: number; leftMs: number }): VNode {
  const now = nowMs.value;
  const choice = (label: string, fromMs: number, current: boolean): VNode => (
    <Link key={label} to={{ view: "digest", since: String(fromMs) }} class="quiet-button" current={current}>
      {label}
    </Link>
  );
  const isNear = (hours: number): boolean => Math.abs((now - sinceMs) / (hours * HOUR_MS) - 1) < PERIOD_SLACK;
  return (
    <nav aria-label="Period">
      {leftMs > 0 && choice("Since you left", leftMs, sinceMs === leftMs)}
      {PERIODS.map(([label, hours]) =>
        choice(label, now - hours * HOUR_MS, sinceMs !== leftMs && isNear(hours)),
      )}
    </nav>
  );
}
