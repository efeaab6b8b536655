import type { ChatCalls, View } from "@postroom/web/protocol/rooms";
import { type Route, route } from "../state/route.js";

/** At most 15 digits, which a number holds exactly. */
const WHOLE = /^\s*#?(\d{1,15})\s*$/;
/** A seq and, after a dot, how many pixels of the message next to it are scrolled out of sight. */
const EDGE = /^\s*(\d{1,15})(?:\.(\d{1,6}))?\s*$/;
const DATE = /^\s*(\d{4}-\d\d-\d\d)(T[\d:.]+Z?)?\s*$/;

export const NO_PLACE = { log: "", parent: "", before: "", after: "", seq: "", since: "" };
export type PlaceParts = Record<keyof typeof NO_PLACE, string>;

/** Where in a room a link leads. */
export interface Target {
  readonly request: Omit<Parameters<ChatCalls["roomMessages"]>[0], "room">;
  /** It leads to the messages on this side of a seq. */
  readonly side: "before" | "after" | undefined;
  readonly hiddenPx: number;
  readonly markedSeq: number;
  /** The parts that make no sense, and are ignored. */
  readonly unreadable: readonly string[];
}

export function wholeOf(part: string): number {
  return Number(WHOLE.exec(part)?.[1] ?? 0);
}

/** `before` and `after` say where the reader is, and so count for more than `seq` and `since`. */
export function targetOf(parts: PlaceParts): Target {
  const [before, after, date] = [EDGE.exec(parts.before), EDGE.exec(parts.after), DATE.exec(parts.since)];
  const sinceMs = date ? new Date(`${date[1]}${date[2] ?? "T00:00"}`).getTime() : Number.NaN;
  const markedSeq = wholeOf(parts.seq);
  const parentSeq = wholeOf(parts.parent);
  const side = Number(before?.[1]) ? "before" : after ? "after" : undefined;
  const edge = side === "before" ? before : after;
  const seq = edge ? Number(edge[1]) + (side === "before" ? -1 : 1) : undefined;
  const find = markedSeq
    ? { findSeq: markedSeq }
    : !Number.isNaN(sinceMs) && { findMs: Math.max(sinceMs, 0) };
  const read = { before, after, seq: markedSeq, parent: parentSeq, since: !Number.isNaN(sinceMs) };
  return {
    request: { place: { log: parts.log !== "", parentSeq, seq }, ...(!side && find) },
    side,
    hiddenPx: Number(edge?.[2] ?? 0),
    markedSeq,
    unreadable: (Object.keys(read) as (keyof typeof read)[]).filter((part) => parts[part] && !read[part]),
  };
}

export function partsOf({ log, parentSeq }: View): Pick<Route, "log" | "parent"> {
  return { log: log ? "1" : "", parent: parentSeq ? String(parentSeq) : "" };
}

/** The link to another place in the room that is open. */
export function within(place: Partial<PlaceParts>): Route {
  return { ...route.value, ...NO_PLACE, ...place };
}

/** The link to a room's newest messages, or with no name to the list alone. */
export function toRoom(room: string): Route {
  return { ...route.value, ...NO_PLACE, members: "", room };
}
