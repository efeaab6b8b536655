import { emptyRoom, type RoomState } from "../../../rules/room-state.js";

/**
 * The counters that are columns of `rooms`: those that a statement reads, or that every append moves. Each column
 * costs every commit, so the others share one. These travel as an array of numbers, in this order.
 */
export const COUNTERS = [
  ...["version", "createdMs", "firstSeq", "headSeq", "headEpochMs", "lastMessageMs", "bodyBytes"],
  ...["deletedCount", "silentCount", "replyCount", "reactionCount", "cursorCount"],
  ...["keySalt", "retentionMs", "oldestMs", "destroyed"],
] as const satisfies ReadonlyArray<keyof RoomState>;
type Counter = (typeof COUNTERS)[number];

const EMPTY = emptyRoom(0);
const OTHERS = (Object.keys(EMPTY) as Array<keyof RoomState>).filter(
  (field) => !COUNTERS.some((counter) => counter === field),
);

const columnOf = (field: Counter): string => field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
const isFlag = (field: Counter): boolean => typeof EMPTY[field] === "boolean";

export const COUNTER_DEFINITIONS = `${COUNTERS.map(
  (field) => `${columnOf(field)} ${isFlag(field) ? "boolean" : "bigint"} NOT NULL DEFAULT ${EMPTY[field]}`,
).join(",\n  ")},
  other_counters json NOT NULL DEFAULT '{}'`;

/** What `parseCounters` takes. */
export type StoredCounters = [others: Partial<RoomState>, ...columns: Array<number | boolean>];
/** A row's counters, as StoredCounters. */
export const COUNTERS_JSON = `json_build_array(other_counters, ${COUNTERS.map(columnOf)})`;

/** As `activityOf` gives it, for a row of `rooms`. */
export const ACTIVITY = "greatest(last_message_ms, created_ms)";

/** One counter of the room at `at`, in the parameter `_states`, which has a row for each room. */
export function counterAt(at: string, field: Counter): string {
  return `_states[${at}][${COUNTERS.indexOf(field) + 1}]${isFlag(field) ? " <> 0" : ""}`;
}

/** Sets all the counters of a row to those of the room at `at`. A slice of `_states` would copy the whole of it. */
export function setCounters(at: string): string {
  const columns = COUNTERS.map((field) => `${columnOf(field)} = ${counterAt(at, field)}`);
  return `${columns.join(", ")}, other_counters = _other_counters[${at}]::json`;
}

/** The counters that have no column and are set, as JSON. */
export function otherCounters(state: RoomState): string {
  let members = "";
  for (const field of OTHERS) if (state[field]) members += `,"${field}":${state[field]}`;
  return `{${members.slice(1)}}`;
}

export function parseCounters([others, ...columns]: StoredCounters): RoomState {
  const state: Record<keyof RoomState, number | boolean> = Object.assign(emptyRoom(0), others);
  for (const [index, field] of COUNTERS.entries()) state[field] = columns[index] ?? 0;
  return state as RoomState;
}
