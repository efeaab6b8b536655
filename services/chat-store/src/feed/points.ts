import type { Point } from "../storage/feed-storage.js";

/** A point that may be the start, before which anything may have happened to any room. */
export type Floor = Point | null;

export function later(a: Floor, b: Point): Point {
  return combine(a ?? [], b, Math.max);
}

export function earliest(floors: readonly Floor[]): Floor {
  return floors.reduce((a, b) => a && b && combine(a, b, Math.min));
}

export function hasReached(point: Point, goal: Point): boolean {
  return goal.every((number, shard) => (point[shard] ?? 0) >= number);
}

function combine(a: Point, b: Point, pick: (a: number, b: number) => number): Point {
  return Array.from({ length: Math.max(a.length, b.length) }, (_, shard) =>
    pick(a[shard] ?? 0, b[shard] ?? 0),
  );
}
