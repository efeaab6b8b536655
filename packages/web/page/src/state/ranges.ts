/** Ordinals, as runs that include both ends. They are in order, and no two touch. */
export type Ranges = ReadonlyArray<readonly [from: number, to: number]>;

export function union(a: Ranges, b: Ranges): Ranges {
  const joined: [number, number][] = [];
  for (const [from, to] of [...a, ...b].sort(([x], [y]) => x - y)) {
    const last = joined.at(-1);
    if (last && from <= last[1] + 1) last[1] = Math.max(last[1], to);
    else joined.push([from, to]);
  }
  return joined;
}

export function includes(ranges: Ranges, ordinal: number): boolean {
  return ordinal <= (ranges.findLast(([from]) => from <= ordinal)?.[1] ?? -1);
}

/** How many of the ordinals from 1 to `head` are left out. */
export function countMissing(ranges: Ranges, head: number): number {
  return ranges.reduce(
    (left, [from, to]) => left - Math.max(0, Math.min(to, head) - Math.max(from, 1) + 1),
    head,
  );
}
