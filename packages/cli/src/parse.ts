import { msOfSpan, type Start, startOf } from "@postroom/client/agent/times";
import { InvalidArgumentError } from "commander";

export function wholeNumber(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError("It must be a whole number.");
  return Number(value);
}

export function positiveNumber(value: string): number {
  if (wholeNumber(value) === 0) throw new InvalidArgumentError("It must be 1 or more.");
  return Number(value);
}

/** A length of time above zero. It may have a fraction, or be Infinity. */
export function seconds(value: string): number {
  if (/^(\d*\.?\d+|Infinity)$/.test(value) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("It must be a number of seconds above 0, such as 30 or 0.5, or Infinity.");
}

/** For an option that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For an option that could be taken for a repeatable one. Otherwise its last value would win in silence. */
export function once(value: string, earlier: string | undefined): string {
  if (earlier !== undefined) throw new InvalidArgumentError("The option can be given only once.");
  return value;
}

export function oneName(value: string, earlier: string | undefined): string {
  return once(nonEmpty(value), earlier);
}

/** For a name whose absence has a meaning of its own, so that an unset shell variable is not taken for that. */
export function nonEmpty(value: string): string {
  if (value === "") throw new InvalidArgumentError("It must not be empty.");
  return value;
}

/** A length of time above zero, such as 90s or 10m, in milliseconds. A number alone is seconds. */
export function span(value: string): number {
  const ms = msOfSpan(value) ?? msOfSpan(`${value}s`);
  if (!ms) throw new InvalidArgumentError("It must be a length of time above 0, such as 90s, 10m or 2h.");
  return ms;
}

export function start(value: string): Start {
  const parsed = startOf(value, Date.now());
  if (parsed) return parsed;
  throw new InvalidArgumentError(
    "It must be a length of time such as 1h, a time such as 2026-01-31T09:00, or a post's number.",
  );
}

/** A length of time with its unit, in milliseconds. */
export function age(value: string): number {
  const ms = msOfSpan(value);
  if (ms === undefined)
    throw new InvalidArgumentError("It must be a number with a unit, such as 12h or 90d.");
  return ms;
}

/** An age above zero in milliseconds, or a plain 0. "0s" is refused, since it reads as keeping nothing. */
export function retention(value: string): number {
  if (value === "0") return 0;
  if (age(value) === 0) throw new InvalidArgumentError("It must be above 0, or a plain 0 for the conf's.");
  return age(value);
}

/** A date, an age or an epoch_ms, as an epoch_ms of 1 or more. A date with no zone is local, as printed ones are. */
export function pointInTime(value: string): number {
  const sinceMs = /^\d{12,15}$/.test(value) ? Number(value) : startOf(value, Date.now())?.sinceMs;
  if (sinceMs !== undefined) return Math.max(1, sinceMs);
  throw new InvalidArgumentError(
    'It must be a date such as 2026-01-31 or "2026-01-31 09:30", an age such as 12h, or an epoch_ms.',
  );
}
