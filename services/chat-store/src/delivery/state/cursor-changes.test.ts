import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { CursorChanges } from "./cursor-changes.js";

const INTERVAL_MS = 100;

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function watched(cacheBytes = 1_000_000) {
  const changes = new CursorChanges({ state_interval_ms: INTERVAL_MS, cache_bytes_max: cacheBytes });
  const woken = vi.fn();
  changes.watch("r", woken);
  const after = (version) => changes.after("r", { version }, 10)?.map(({ member }) => member);
  return { changes, woken, after };
}

test("a change in a quiet room is released at once, and a burst together, each member once", () => {
  const { changes, woken, after } = watched();
  changes.hear("r", 2, ["cy"]);
  for (const [index, member] of ["bob", "ann", "bob"].entries()) changes.hear("r", 3 + index, [member]);
  expect(after(1)).toEqual(["cy"]);

  vi.advanceTimersByTime(10 * INTERVAL_MS);

  expect(woken).toHaveBeenCalledOnce();
  expect([after(1), after(2), after(5)]).toEqual([["cy", "ann", "bob"], ["ann", "bob"], []]);
});

test.for([
  ["news was lost", (changes) => changes.hear("r", 4, [])],
  ["a commit's members are not known", (changes) => changes.hear("r", 3, undefined)],
])("when %s, only a subscriber that is past it can go on from the log", ([, hearMore]) => {
  const { changes, after } = watched();
  changes.hear("r", 2, ["ann"]);
  hearMore(changes);

  expect([after(2), after(3)]).toEqual([undefined, []]);
});

test("a log that does not fit the cache is not taken for an empty one", () => {
  const { changes, after } = watched(1);
  changes.hear("r", 2, ["ann"]);

  expect(after(1)).toBeUndefined();
});
