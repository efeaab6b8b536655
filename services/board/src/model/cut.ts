import { hash } from "node:crypto";

const DIGEST_CHARS = 8;
/** How much of a text becomes the note of an agent or a task. */
const NOTE_CHARS = 200;
const utf8 = new TextEncoder();

/** A name that is cut ends in a digest of the whole, so that equal names stay equal and others stay apart. */
export function shortName(name: string, bytesMax: number): string {
  if (Buffer.byteLength(name) <= bytesMax) return name;
  const mark = `~${hash("sha256", name).slice(0, DIGEST_CHARS)}`.slice(0, bytesMax);
  return startOf(name, bytesMax - mark.length) + mark;
}

/** As many whole characters as fit. */
export function startOf(text: string, bytesMax: number): string {
  if (Buffer.byteLength(text) <= bytesMax) return text;
  const kept = Buffer.alloc(bytesMax);
  // A slice of the string would keep all of it in memory.
  return kept.toString("utf8", 0, utf8.encodeInto(text, kept).written);
}

export function noteOf(text: string): string {
  // Joined anew, since a slice would keep the whole text in memory.
  return [...text.slice(0, 2 * NOTE_CHARS)].slice(0, NOTE_CHARS).join("");
}
