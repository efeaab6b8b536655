import { visible } from "./visible.js";

const NUMBER = new Intl.NumberFormat("en");
const EXCERPT_CHARS = 200;
const SPANS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
] as const;

export function number(value: number): string {
  return NUMBER.format(value);
}

export function counted(value: number, one: string, many = `${one}s`): string {
  return `${number(value)} ${value === 1 ? one : many}`;
}

export function bytes(size: number): string {
  const power = Math.min(Math.floor(Math.log2(size || 1) / 10), 4);
  if (power === 0) return counted(size, "byte");
  return `${Number((size / 1024 ** power).toFixed(1))} ${"KMGT"[power - 1]}iB`;
}

/** In its largest whole unit. */
export function duration(ms: number): string {
  const span = SPANS.find(([, length]) => ms >= length);
  return span ? `${Math.floor(ms / span[1])}${span[0]}` : "<1m";
}

/** A message from a server, as a sentence. It may hold anyone's text. */
export function sentence(message: string): string {
  return visible(`${message.charAt(0).toUpperCase()}${message.slice(1)}.`);
}

/** A text's start on one line, with a sign for each line end and for what is left out. */
export function excerpt(text: string): string {
  const whole = text.trim();
  const start = whole.slice(0, EXCERPT_CHARS).replace(/[\r\ud800-\udbff]$/, "");
  const line = start.replace(/(\r?\n)+/g, " ↵ ").replaceAll("\t", " ");
  return start.length < whole.length ? `${line}…` : line;
}
