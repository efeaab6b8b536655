export const UNIT_MS: Readonly<Record<string, number>> = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };
const SPAN = /^(\d*\.?\d+) *(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)$/i;
/** No session has this many posts, so a greater number is a time in milliseconds. */
const EPOCH_MS_MIN = 1e12;

/** Where a list of posts starts: after a post, or at a time. */
export interface Start {
  readonly afterOrdinal?: number;
  readonly sinceMs?: number;
}

/** A length of time in one unit, such as "3m". */
export function spanOf(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** The milliseconds in a text such as "90s" or "2 hours". Undefined if it is no length of time. */
export function msOfSpan(text: string): number | undefined {
  const [, amount, unit = ""] = SPAN.exec(text.trim()) ?? [];
  // Some programs write M for months.
  const unitMs = unit === "M" ? undefined : UNIT_MS[unit.charAt(0).toLowerCase()];
  return unitMs && Math.ceil(Number(amount) * unitMs);
}

/** Whether the calendar has a day such as "2026-02-28". `Date.parse` takes February 31 for a day in March. */
function isRealDay(day: string): boolean {
  return new Date(day).toJSON()?.startsWith(day) === true;
}

/** The number in "12" or "#12". */
export function ordinalIn(text: string): number | undefined {
  return /^#?\d{1,15}$/.test(text) ? Number(text.replace("#", "")) : undefined;
}

/** Reads a post's number, a length of time back from `nowMs`, or an ISO date. Undefined if it is none of them. */
export function startOf(since: string, nowMs: number): Start | undefined {
  const text = since.trim();
  const number = ordinalIn(text);
  if (number !== undefined) return number < EPOCH_MS_MIN ? { afterOrdinal: number } : { sinceMs: number };
  const [day] = /^\d{4}-\d\d-\d\d/.exec(text) ?? [];
  if (day && !isRealDay(day)) return undefined;
  // A date alone would be read as UTC, while one with a time of day is read as local.
  const sinceMs = day
    ? Date.parse(/^[\d-]+$/.test(text) ? `${text}T00:00` : text)
    : nowMs - (msOfSpan(text.replace(/ ago$/i, "")) ?? Number.NaN);
  return Number.isNaN(sinceMs) ? undefined : { sinceMs: Math.max(0, sinceMs) };
}
