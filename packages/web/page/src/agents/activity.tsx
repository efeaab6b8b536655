import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { nameOf } from "../state/names.js";
import { route } from "../state/route.js";
import { counted, duration, number } from "../text/format.js";
import { visibleName } from "../text/visible.js";
import { Name } from "../ui/name.js";
import { BUCKETS, type Chart, type Counts, chartOf } from "./chart.js";
import { useOnShow } from "./use-on-show.js";

const REDRAW_MS = 2000;
/** In the units of a lane's drawing. The least height keeps a single post visible. */
const BAR = { pitch: 5, width: 3.6, heightMin: 3, heightMax: 14 };
const BASELINE = bars(Array(BUCKETS).fill(1));

/** Posts over time: a lane for each of the busiest agents, and one for the rest. It is counted only while on show. */
export function Activity({ board }: { board: Board }): VNode {
  const chosen = route.value.agent;
  const place = useRef<HTMLDivElement>(null);
  const onShow = useOnShow(place);
  const [chart, setChart] = useState<Chart>();
  useEffect(() => {
    if (!onShow) return;
    const count = (): void =>
      setChart(chartOf(board.posts.peek(), board.fleet.peek()?.nowMs ?? nowMs.peek(), chosen));
    count();
    const timer = setInterval(() => document.hidden || count(), REDRAW_MS);
    return () => clearInterval(timer);
  }, [onShow, chosen, board.starts.value]);
  return <div ref={place}>{chart && <Lanes board={board} chart={chart} />}</div>;
}

function Lanes({ board, chart: { spanMs, lanes, rest } }: { board: Board; chart: Chart }): VNode | null {
  if (lanes.length === 0) return null;
  const all = lanes.flatMap(([, counts]) => counts);
  const peak = Math.max(...all);
  const total = counted(sum(all) + sum(rest.counts), "post");
  return (
    <figure class="activity">
      <figcaption class="group">
        Activity <span>{board.older.value === "some" ? `newest ${total}` : total}</span>
      </figcaption>
      {lanes.map(([paneId, counts]) => (
        <Lane key={paneId} label={nameOf(paneId)} counts={counts} peak={peak} />
      ))}
      {rest.agents > 0 && (
        <Lane
          label={counted(rest.agents, "other")}
          counts={rest.counts}
          peak={Math.max(peak, ...rest.counts)}
          rest
        />
      )}
      <div class="axis">
        <span>{duration(spanMs)} ago</span>
        <span>now</span>
      </div>
    </figure>
  );
}

function Lane(props: { label: string; counts: Counts; peak: number; rest?: boolean }): VNode {
  const { label, counts, peak, rest } = props;
  const heights = counts.map(
    (count) => count && BAR.heightMin + ((BAR.heightMax - BAR.heightMin) * count) / peak,
  );
  return (
    <div class={rest ? "lane rest" : "lane"} title={visibleName(label)}>
      <Name>{label}</Name>
      <svg
        viewBox={`0 0 ${BUCKETS * BAR.pitch} ${BAR.heightMax}`}
        preserveAspectRatio="none"
        role="img"
        aria-label="Posts over time"
      >
        <path class="base" d={BASELINE} />
        <path d={bars(heights)} />
      </svg>
      <span>{number(sum(counts))}</span>
    </div>
  );
}

/** The outline of bars of these heights, as an SVG path. */
function bars(heights: readonly number[]): string {
  const { pitch, width, heightMax: foot } = BAR;
  return heights
    .map((height, index) => `M${index * pitch} ${foot}v-${height.toFixed(1)}h${width}V${foot}z`)
    .join("");
}

function sum(counts: Counts): number {
  return counts.reduce((total, count) => total + count, 0);
}
