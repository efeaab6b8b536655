import { invalidField } from "@postroom/shared/refusal";

export type Json = Readonly<Record<string, unknown>>;

/** The closing quote is optional, so that a string that never ends is scanned once. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/gs;
const CONTROL = /[^ -\uffff]/g;

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** A byte order mark is dropped, and so is the zero that ends a C string. */
export function textOf(data: Uint8Array): string {
  try {
    return utf8.decode(data).replace(/\0$/, "");
  } catch {
    throw invalidField("payload", "is not UTF-8");
  }
}

/**
 * Parses JSON as scripts write it: a string may hold a raw line break or tab. Every number comes back as
 * the string that was written, since JSON.parse would round an id or a time in nanoseconds.
 */
export function looseJson(field: string, text: string): unknown {
  try {
    return JSON.parse(text.replace(STRING_OR_NUMBER, asStrictString));
  } catch (error) {
    // The pattern runs out of stack on a string with millions of escapes.
    throw invalidField(field, error instanceof RangeError ? "is too large to read" : "is not JSON");
  }
}

function asStrictString(token: string): string {
  if (!token.startsWith('"')) return `"${token}"`;
  return token.replace(CONTROL, (char) => JSON.stringify(char).slice(1, -1));
}

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
