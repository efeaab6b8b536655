import { z } from "zod";

/** Leaves time, within a client's 60 s, for the calls before and after a wait. */
export const WAIT_SECONDS_MAX = 50;

/** Other names that a model may guess for an argument. */
const OTHER_NAMES: Readonly<Record<string, readonly string[]>> = {
  text: ["message", "question", "body", "content", "query"],
  post: ["number", "id", "ordinal", "post_id", "post_number", "reply_to"],
  to: ["recipient", "to_persona", "to_pane", "recipients"],
  from: ["author", "persona", "pane"],
  state: ["status"],
  since: ["after"],
  name: ["claim", "task", "file"],
  wait_seconds: ["wait", "timeout", "timeout_seconds"],
};

/** Renames guessed arguments to those in `ownNames`, and drops the nulls that some models send for "not given". */
export function withOwnNames(given: unknown, ownNames: readonly string[]): unknown {
  if (typeof given !== "object" || given === null) return given;
  const entries = Object.entries(given).filter(([, value]) => value !== null);
  const keysFor = (name: string): string[] =>
    entries.map(([key]) => key).filter((key) => key === name || OTHER_NAMES[name]?.includes(key));
  // Two keys for one argument keep their names, so that the call is refused and neither value is dropped.
  const ownName = (key: string): string =>
    ownNames.find((name) => keysFor(name).length === 1 && keysFor(name)[0] === key) ?? key;
  return Object.fromEntries(entries.map(([key, value]) => [ownName(key), value]));
}

/** A number that may also come as a string, such as "12" or "#12". */
export function numeric(schema: z.ZodNumber) {
  const read = (given: unknown): unknown =>
    typeof given === "string" && /^\s*#?\d+(\.\d+)?\s*$/.test(given) ? Number(given.replace("#", "")) : given;
  return z.preprocess(read, schema);
}

export const postNumber = numeric(z.int("must be a post's number, such as 12").min(1));

export const postText = z
  .string()
  .refine((text) => text.trim() !== "", "is empty: say something")
  .overwrite((text) => text.toWellFormed());

export const word = z.string().trim();

/** One name or several, in a list or with commas between. */
export const names = z.union([word, z.array(word)]);

/** It may also come as "true" or "false". */
export const flag = z.preprocess(
  (given) => (given === "true" || given === "false" ? given === "true" : given),
  z.boolean(),
);

/** One of some lower-case words, given in any letter case. */
export function oneOf<const Words extends readonly string[]>(words: Words) {
  const read = (given: unknown): unknown => (typeof given === "string" ? given.trim().toLowerCase() : given);
  return z.preprocess(read, z.enum(words));
}

export function waitSeconds(fallback: number) {
  return numeric(z.number().min(0)).default(fallback).describe(`Up to ${WAIT_SECONDS_MAX}.`);
}
