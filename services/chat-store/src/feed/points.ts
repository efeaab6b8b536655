import type { Point } from "../storage/change-log.js";

/** A point that may be the start, before which anything may have happened to any room. */
export type Floor = Point | null;

export function later(a: Floor, b: Point): Point {
  return Math.max(a ?? 0, b);
}

export function earliest(floors: readonly Floor[]): Floor {
  return floors.reduce((a, b) => (a === null || b === null ? null : Math.min(a, b)));
}
