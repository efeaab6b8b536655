import { expect, test } from "vitest";
import { startOf } from "./times.js";

test.for([
  ["#12", { afterOrdinal: 12 }],
  [" 1.5H ", { sinceMs: 4_600_000 }],
  ["2 minutes ago", { sinceMs: 9_880_000 }],
  ["99w", { sinceMs: 0 }],
  ["2030-01-02", { sinceMs: new Date(2030, 0, 2).getTime() }],
  ["2030-01-02T03:04:05Z", { sinceMs: Date.UTC(2030, 0, 2, 3, 4, 5) }],
  ["2030-13-45", undefined],
  ["2030-02-31", undefined],
  ["2030-11-31T09:00", undefined],
  ["6M", undefined],
  ["-1h", undefined],
  ["soon", undefined],
])("%j is read as %j", ([text, start]) => {
  expect(startOf(text, 10_000_000)).toEqual(start);
});
