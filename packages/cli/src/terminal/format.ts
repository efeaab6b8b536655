import { isUtf8 } from "node:buffer";
import { UNIT_MS } from "@postroom/client/agent/times";

const two = (value: number): string => String(value).padStart(2, "0");

/** The local date, as 2026-01-31. */
export function day(epochMs: number): string {
  const date = new Date(epochMs);
  return `${date.getFullYear()}-${two(date.getMonth() + 1)}-${two(date.getDate())}`;
}

/** The local time, as 23:59:59. */
export function clock(epochMs: number): string {
  return new Date(epochMs).toTimeString().slice(0, 8);
}

export function moment(epochMs: number): string {
  return `${day(epochMs)} ${clock(epochMs)}`;
}

export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Opaque bytes as their text if they are UTF-8, cut to `charsMax`, and otherwise as their size. */
export function opaque(bytes: Buffer, charsMax = Infinity): string {
  if (!isUtf8(bytes)) return `(${count(bytes.length, "byte")})`;
  const chars = [...bytes.toString()];
  return chars.length > charsMax ? `${chars.slice(0, charsMax - 1).join("")}…` : chars.join("");
}

/** A length of time in the largest unit that gives it exactly, as 90d. */
export function duration(ms: number): string {
  const [unit, unitMs] = Object.entries(UNIT_MS).findLast(([, each]) => ms % each === 0) ?? ["ms", 1];
  return `${ms / unitMs}${unit}`;
}

const UNITS = ["KiB", "MiB", "GiB", "TiB"];

/** A number of bytes, as 1.5 MiB. */
export function size(bytes: number): string {
  const unit = UNITS.findLastIndex((_, at) => bytes >= 1024 ** (at + 1));
  return unit < 0 ? count(bytes, "byte") : `${(bytes / 1024 ** (unit + 1)).toFixed(1)} ${UNITS[unit]}`;
}
