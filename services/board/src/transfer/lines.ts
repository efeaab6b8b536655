import { BadLine } from "@postroom/server/line-splitter";
import { z } from "zod";
import type { Effect } from "../model/board.js";
import { bodyOf, effectOf } from "../record/codec.js";
import { type StoredValue, storedValue } from "../record/stored-value.js";

// A session's file has one JSON object to a line: a heading, the posts and the events in order, the panes, agents,
// claims and tasks, and an end. Each line names its `type`, and has the fields that the record stores for that type.

export const FILE_FORMAT = "postroom-board-session/2";
/** Version 1 has no events or tasks, and fewer fields. */
const FILE_FORMATS = ["postroom-board-session/1", FILE_FORMAT];
/** Leaves a session that starts here room for more posts than it can ever get. */
const ORDINAL_MAX = 2 ** 48;

export type Content = Extract<
  Effect,
  { type: "post" | "pane" | "agent" | "claim" | "event" | "task-set" | "task" }
>;

export type Line =
  | { readonly type: "session"; readonly format: string; readonly head: number }
  | Content
  | { readonly type: "end"; readonly posts: number };

const { post, pane, agent, claim, event, task_set, task } = storedValue.shape;
const ordinal = z.int().max(ORDINAL_MAX);
const format = z.enum(FILE_FORMATS, {
  error: ({ input }) =>
    typeof input === "string" && /^postroom-board-session\/\d{1,9}$/.test(input)
      ? `it is ${input}, but this release reads up to ${FILE_FORMAT}; upgrade postroom`
      : `it must be ${FILE_FORMAT}`,
});
const lineFields = z.discriminatedUnion("type", [
  z.object({ type: z.literal("session"), format, head: ordinal.min(0) }),
  post.unwrap().extend({ type: z.literal("post"), ordinal: ordinal.min(1) }),
  pane.unwrap().extend({ type: z.literal("pane") }),
  agent.unwrap().extend({ type: z.literal("agent") }),
  claim.unwrap().extend({ type: z.literal("claim") }),
  task_set.unwrap().extend({ type: z.literal("task-set") }),
  task.unwrap().extend({ type: z.literal("task") }),
  event.unwrap().extend({ type: z.literal("event"), number: ordinal.min(1) }),
  z.object({ type: z.literal("end"), posts: z.int() }),
]);

export function formatLine(line: Line): string {
  if (line.type === "session" || line.type === "end") return `${JSON.stringify(line)}\n`;
  const place = line.type === "post" ? { ordinal: line.post.ordinal } : {};
  return `${JSON.stringify({ type: line.type, ...place, ...(bodyOf(line)[fieldOf(line.type)] as object) })}\n`;
}

/** Throws a BadLine, whose message holds none of the line. */
export function parseLine(text: string): Line {
  const { data: fields, error } = lineFields.safeParse(jsonIn(text));
  if (!fields) {
    const [{ path, message }] = error.issues as [z.core.$ZodIssue];
    throw new BadLine(`${path.join(".") || "the line"} is not as in an export (${message})`);
  }
  if (fields.type === "session" || fields.type === "end") return fields;
  const { type, ...body } = fields;
  return effectOf({ head: fields.type === "post" ? fields.ordinal : 0, [fieldOf(type)]: body }) as Content;
}

function fieldOf(type: Content["type"]): keyof StoredValue {
  return type === "task-set" ? "task_set" : type;
}

function jsonIn(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new BadLine("it is not one whole JSON object");
  }
}
