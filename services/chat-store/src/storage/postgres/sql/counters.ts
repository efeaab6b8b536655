import { emptyRoom, type RoomState } from "../../../rules/room-state.js";

/** Each of a room's counters is a column of `rooms`. They travel as an array of numbers, in this order. */
export const COUNTERS = Object.entries(emptyRoom(0)).map(([field, empty]) => ({
  field: field as keyof RoomState,
  column: field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
  isFlag: typeof empty === "boolean",
  empty,
}));

/** The flags come last, which spares the numbers any padding. */
export const COUNTER_DEFINITIONS = COUNTERS.toSorted((a, b) => Number(a.isFlag) - Number(b.isFlag))
  .map(({ column, isFlag, empty }) => `${column} ${isFlag ? "boolean" : "bigint"} NOT NULL DEFAULT ${empty}`)
  .join(",\n  ");

export const COUNTER_COLUMNS = COUNTERS.map(({ column }) => column).join(", ");

/** A row's counters, as a JSON array. */
export const COUNTERS_JSON = `array_to_json(ARRAY[${COUNTERS.map(({ column, isFlag }) => (isFlag ? `${column}::int` : column))}])`;

/** As `activityOf` gives it, for a row of `rooms`. */
export const ACTIVITY = "greatest(last_message_ms, created_ms)";

/** One counter of the room at `at`, in the parameter `_states`. That holds the rooms' counters end to end. */
export function counterAt(at: string, field: keyof RoomState): string {
  const index = COUNTERS.findIndex((counter) => counter.field === field);
  return `_states[(${at} - 1) * ${COUNTERS.length} + ${index + 1}]${COUNTERS[index]?.isFlag ? " <> 0" : ""}`;
}

/** A query for all the counters of the room at `at`. They are cut out once, which costs less than to find each. */
export function countersAt(at: string): string {
  const counters = COUNTERS.map(({ isFlag }, index) => `own[${index + 1}]${isFlag ? " <> 0" : ""}`);
  const own = `_states[(${at} - 1) * ${COUNTERS.length} + 1 : ${at} * ${COUNTERS.length}]`;
  return `SELECT ${counters.join(", ")} FROM (SELECT ${own} AS own OFFSET 0) counters`;
}

export function stateOf(numbers: readonly number[]): RoomState {
  const state: Record<keyof RoomState, number | boolean> = emptyRoom(0);
  for (const [index, { field, isFlag }] of COUNTERS.entries())
    state[field] = isFlag ? numbers[index] === 1 : (numbers[index] ?? 0);
  return state as RoomState;
}
