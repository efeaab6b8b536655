import { invalidField } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";

export const UINT32_MAX = 2 ** 32 - 1;

/** Refuses a misspelt key, which would otherwise be dropped without a word. */
export function requireKnown(what: string, value: unknown, keys: readonly string[]): asserts value is object {
  if (typeof value !== "object" || value === null) {
    throw invalidField(what, `must be an object with the keys ${keys.join(", ")}`);
  }
  for (const key in value) {
    if (!keys.includes(key)) throw invalidField(what, `has no ${quote(key)}; it takes ${keys.join(", ")}`);
  }
}

/** Refuses a lone surrogate, which encoding would turn into U+FFFD and so into another name. */
export function text(field: string, value: unknown): string {
  if (typeof value !== "string") throw invalidField(field, "must be a string");
  if (!value.isWellFormed()) throw invalidField(field, "holds a lone surrogate, which UTF-8 cannot carry");
  return value;
}

export function texts(field: string, value: unknown): string[] {
  if (!Array.isArray(value)) throw invalidField(field, "must be an array");
  return Array.from(value, (item) => text(field, item));
}

export function whole(field: string, value: unknown, max = Number.MAX_SAFE_INTEGER, min = 0): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= min && value <= max) return value;
  throw invalidField(field, `must be a whole number from ${min} to ${max}`);
}

export function flag(field: string, value: unknown): boolean {
  if (typeof value !== "boolean") throw invalidField(field, "must be true or false");
  return value;
}

export function bytes(field: string, value: unknown): Uint8Array {
  if (value instanceof Uint8Array) return value;
  if (typeof value !== "string") throw invalidField(field, "must be a Uint8Array or a string");
  return Buffer.from(text(field, value));
}
