import type { Post } from "@postroom/web/protocol";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Board } from "../state/board.js";
import { nowMs } from "../state/clock.js";
import { route } from "../state/route.js";
import { counted, duration, number } from "../text/format.js";
import { Name } from "../ui/name.js";

const BUCKETS = 30;
const LANES = 5;
/** The chart covers the shortest of these that holds all the posts at hand. */
const SPANS_MS = [2, 5, 15, 30, 60, 180, 360, 720, 1440, 4320, 10_080].map((minutes) => minutes * 60_000);

interface Lane {
  readonly key: string;
  readonly name: string;
  readonly counts: number[];
  total: number;
}

/** Posts over time: a lane for each of the busiest agents, and one for the rest. */
export function Activity({ board }: { board: Board }): VNode | null {
  const chosen = route.value.agent;
  // It follows the fleet's pace, which is slower than the posts'.
  const endMs = board.fleet.value?.nowMs ?? nowMs.value;
  const { spanMs, lanes } = useMemo(() => chartOf(board.posts.peek(), endMs, chosen), [endMs, chosen]);
  if (lanes.length === 0) return null;
  const total = lanes.reduce((sum, lane) => sum + lane.total, 0);
  const partial = board.older.value === "some";
  const peakOf = (some: readonly Lane[]): number => Math.max(...some.flatMap(({ counts }) => counts));
  const agentsPeak = peakOf(lanes.slice(0, LANES));
  return (
    <figure class="activity">
      <figcaption class="group">
        Activity <span>{`${partial ? "newest " : ""}${counted(total, "post")}`}</span>
      </figcaption>
      {lanes.map((lane, index) => (
        <div key={lane.key} class={index < LANES ? "lane" : "lane rest"}>
          <Name>{lane.name}</Name>
          <svg
            viewBox={`0 0 ${BUCKETS * 5} 14`}
            preserveAspectRatio="none"
            role="img"
            aria-label="Posts over time"
          >
            <path
              class="base"
              d={bars(
                lane.counts.map(() => 0),
                1,
              )}
            />
            <path d={bars(lane.counts, index < LANES ? agentsPeak : peakOf(lanes), true)} />
          </svg>
          <span>{number(lane.total)}</span>
        </div>
      ))}
      <div class="axis">
        <span>{duration(spanMs)} ago</span>
        <span>now</span>
      </div>
    </figure>
  );
}

function bars(counts: readonly number[], peak: number, skipEmpty = false): string {
  const height = (count: number): number => (count === 0 ? 1 : 3 + (11 * count) / peak);
  return counts
    .map((count, index) =>
      count === 0 && skipEmpty ? "" : `M${index * 5} 14v-${height(count).toFixed(1)}h3.6V14z`,
    )
    .join("");
}

function chartOf(posts: readonly Post[], endMs: number, chosen: string): { spanMs: number; lanes: Lane[] } {
  const ageMs = endMs - (posts[0]?.arrivedMs ?? endMs);
  const spanMs = SPANS_MS.find((span) => span * (1 - 1 / BUCKETS) >= ageMs) ?? Math.max(...SPANS_MS);
  const bucketMs = spanMs / BUCKETS;
  const firstBucket = Math.floor(endMs / bucketMs) - BUCKETS + 1;
  const newLane = (key: string, name: string): Lane => ({
    key,
    name,
    counts: Array(BUCKETS).fill(0),
    total: 0,
  });
  const add = (lane: Lane, bucket: number, count: number): void => {
    lane.counts[bucket] = (lane.counts[bucket] ?? 0) + count;
    lane.total += count;
  };

  const byPane = new Map<string, Lane>();
  for (const { paneId, persona, arrivedMs } of posts) {
    const bucket = Math.min(Math.floor(arrivedMs / bucketMs) - firstBucket, BUCKETS - 1);
    if (bucket < 0) continue;
    const lane = byPane.get(paneId) ?? newLane(paneId, persona);
    byPane.set(paneId, lane);
    add(lane, bucket, 1);
  }
  const ranked = [...byPane.values()].sort(
    (a, b) => Number(b.key === chosen) - Number(a.key === chosen) || b.total - a.total,
  );
  const others = ranked.splice(LANES);
  const rest = newLane("", counted(others.length, "other"));
  for (const { counts } of others) for (const [bucket, count] of counts.entries()) add(rest, bucket, count);
  return { spanMs, lanes: others.length > 0 ? [...ranked, rest] : ranked };
}
