import { isTheBoard } from "@postroom/client/agent/names";
import type { Post } from "@postroom/web/protocol/posts";

export const BUCKETS = 30;
const LANES = 5;
/** The chart covers the shortest of these that holds all the posts at hand. */
const SPANS_MS = [2, 5, 15, 30, 60, 180, 360, 720, 1440, 4320, 10_080].map((minutes) => minutes * 60_000);

/** Posts in each bucket of time, oldest first. */
export type Counts = readonly number[];

export interface Chart {
  readonly spanMs: number;
  /** By pane id: the chosen agent, and then the busiest. */
  readonly lanes: ReadonlyArray<readonly [paneId: string, counts: Counts]>;
  /** The other agents, added up. */
  readonly rest: { readonly agents: number; readonly counts: Counts };
}

/** Counts the agents' posts, which are given oldest first, in buckets that end at `endMs`. */
export function chartOf(posts: readonly Post[], endMs: number, chosen: string): Chart {
  const ageMs = endMs - (posts[0]?.arrivedMs ?? endMs);
  const spanMs = SPANS_MS.find((span) => span * (1 - 1 / BUCKETS) >= ageMs) ?? Math.max(...SPANS_MS);
  const bucketMs = spanMs / BUCKETS;
  // Buckets lie on whole multiples, so that bars move along and do not change shape.
  const firstBucket = Math.floor(endMs / bucketMs) - BUCKETS + 1;
  const countsOf = (some: readonly Post[]): Counts => {
    const counts = Array<number>(BUCKETS).fill(0);
    for (const { arrivedMs } of some) {
      const bucket = Math.min(Math.floor(arrivedMs / bucketMs) - firstBucket, BUCKETS - 1);
      counts[bucket] = (counts[bucket] ?? 0) + 1;
    }
    return counts;
  };

  const charted = posts.filter(
    (post) => post.arrivedMs >= firstBucket * bucketMs && !post.person && !isTheBoard(post),
  );
  const ranked = [...Map.groupBy(charted, ({ paneId }) => paneId)].sort(
    ([a, ofA], [b, ofB]) => Number(b === chosen) - Number(a === chosen) || ofB.length - ofA.length,
  );
  const others = ranked.splice(LANES);
  return {
    spanMs,
    lanes: ranked.map(([paneId, own]) => [paneId, countsOf(own)]),
    rest: { agents: others.length, counts: countsOf(others.flatMap(([, own]) => own)) },
  };
}
