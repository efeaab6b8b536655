import { runsOf } from "@postroom/shared/runs";
import { compareText } from "@postroom/shared/text";
import type { KeyedSeq } from "./recent-keys.js";
import { firstNotBefore } from "./sorted-map.js";
import { type NewEntry, seal } from "./table.js";

/**
 * A run is an entry "K<last key>" with a line for each of its keys, in order. Runs do not overlap, so only
 * the first run whose last key is not before a key can hold it.
 */
const RUN_BYTES = 4 * 1024;
/** Fewer keys than this are cheaper to store one by one than as a run. */
export const CLUSTER_KEYS_MIN = 4;

export function parseRun(lines: Buffer): KeyedSeq[] {
  return lines
    .toString()
    .split("\n")
    .slice(1)
    .map((line) => {
      const tab = line.lastIndexOf("\t");
      return [line.slice(0, tab), Number(line.slice(tab + 1))];
    });
}

/** The seq that a run gives for `key`, or else the run's first key after it. */
export function findInRun(lines: Buffer, key: string): { seq: number } | { nextKey: string } {
  const wanted = Buffer.from(key);
  // Both ends are always at the start of a line.
  let [low, high] = [0, lines.length];
  while (low < high) {
    const start = lines.lastIndexOf("\n", (low + high) >>> 1);
    const tab = lines.indexOf("\t", start);
    const end = lines.indexOf("\n", tab) < 0 ? lines.length : lines.indexOf("\n", tab);
    const order = wanted.compare(lines, start + 1, tab);
    if (order === 0) return { seq: Number(lines.toString("latin1", tab + 1, end)) };
    if (order < 0) high = start;
    else low = end;
  }
  return { nextKey: low < lines.length ? lines.toString("utf8", low + 1, lines.indexOf("\t", low)) : key };
}

/** Runs for sorted keys that overlap no stored run. */
export function newRuns(keys: readonly KeyedSeq[]): NewEntry[] {
  return runsOf(keys, RUN_BYTES, ([key]) => key.length).map((run) => {
    const { key, value } = runEntry(run);
    return { key, parts: [value] };
  });
}

/**
 * The entries that add sorted keys to the run that would hold them. Undefined if they are so few and so
 * scattered that rewriting the run would cost more than it saves.
 */
export function mergedRuns(run: readonly KeyedSeq[], added: readonly KeyedSeq[]): NewEntry[] | undefined {
  const places = added.map(([key]) => firstNotBefore(key, run.length, (at) => run[at]?.[0]));
  const clustered = new Set(places).size * CLUSTER_KEYS_MIN <= added.length;
  if (!clustered && 2 * added.length < run.length) return undefined;
  const passed = places.at(-1) ?? 0;
  if (passed === 0) return newRuns(added);
  const merged = [...run.slice(0, passed), ...added].sort(([a], [b]) => compareText(a, b));
  // What is left of the run keeps its name. It may be replaced again, so it does not go into a pack.
  return [...newRuns(merged), runEntry(run.slice(passed))];
}

function runEntry(run: readonly KeyedSeq[]): { key: string; value: Buffer } {
  const key = `K${run.at(-1)?.[0]}`;
  return { key, value: seal(key, run.map((pair) => `\n${pair[0]}\t${pair[1]}`).join("")) };
}
