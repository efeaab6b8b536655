import { z } from "zod";

/** Leaves time, within a client's 60 s, for the calls before and after a wait. */
export const WAIT_SECONDS_MAX = 50;

/** Other names that a model may guess for an argument. */
const OTHER_NAMES: Readonly<Record<string, readonly string[]>> = {
  text: ["message", "question", "body", "content", "query", "description"],
  post: ["number", "id", "ordinal", "post_id", "post_number", "reply_to"],
  to: ["recipient", "to_persona", "to_pane", "recipients", "reviewer", "assignee"],
  from: ["author", "persona", "pane"],
  state: ["status"],
  since: ["after"],
  name: ["claim", "task"],
  files: ["file", "path", "paths", "file_path"],
  id: ["task", "task_id", "taskId"],
  title: ["name", "subject"],
  depends_on: ["dependsOn", "dependencies", "deps", "blocked_by"],
  note: ["text", "message", "comment", "summary", "notes"],
  tasks: ["plan"],
  wait_seconds: ["wait", "timeout", "timeout_seconds"],
};

/** Named arguments, which may come under guessed names. An unknown one is refused with those that `owner` takes. */
export function fields<Shape extends z.ZodRawShape>(owner: string, shape: Shape) {
  const names = Object.keys(shape);
  const strict = z.strictObject(shape, {
    error: ({ code }) =>
      code === "unrecognized_keys" ? `unknown argument; ${owner} takes ${names.join(", ")}` : undefined,
  });
  return z.preprocess((given) => withOwnNames(given, names), strict);
}

/** Renames guessed arguments to those in `ownNames`, and drops the nulls that some models send for "not given". */
function withOwnNames(given: unknown, ownNames: readonly string[]): unknown {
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

export const freeText = z.string().overwrite((text) => (text.trim() === "" ? "" : text.toWellFormed()));

/** It may also come as a number. */
export const taskId = z.preprocess(
  (given) => (typeof given === "number" ? String(given) : given),
  word.normalize(),
);

/** A list that may also come as its JSON, as one item, or as a string with commas between. */
export function list<Item extends z.ZodType>(item: Item) {
  const read = (given: unknown): unknown => (typeof given === "string" ? itemsIn(given) : [given].flat());
  return z.preprocess((given) => (given === undefined ? given : read(given)), z.array(item));
}

function itemsIn(text: string): unknown[] {
  try {
    if (/^\s*[[{]/.test(text)) return [JSON.parse(text)].flat();
  } catch {
    // It may be a path, such as "[id].tsx".
  }
  // A comma between braces is part of a pattern, which is refused whole.
  return text.split(/\n|,(?![^{}]*\})/).filter((part) => part.trim() !== "");
}

export const paths = list(word);

/** It may also come as a list of one. */
export const oneName = z.preprocess(
  (given) => (Array.isArray(given) && given.length <= 1 ? (given[0] ?? "") : given),
  word,
);

/** One name or several, in a list or with commas between. */
export const names = z.union([word, z.array(word)]);

/** It may also come as "true" or "false". */
export const flag = z.preprocess(
  (given) => (given === "true" || given === "false" ? given === "true" : given),
  z.boolean(),
);

/** One of some lower-case words, given in any letter case or as one of `otherWords`. */
export function oneOf<const Words extends readonly string[]>(
  words: Words,
  otherWords: Readonly<Record<string, Words[number]>> = {},
) {
  const read = (given: unknown): unknown => {
    if (typeof given !== "string") return given;
    const text = given.trim().toLowerCase();
    return Object.hasOwn(otherWords, text) ? otherWords[text] : text;
  };
  return z.preprocess(read, z.enum(words));
}

export function waitSeconds(fallback: number) {
  return numeric(z.number().min(0)).default(fallback).describe(`Up to ${WAIT_SECONDS_MAX}.`);
}
