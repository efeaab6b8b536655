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
