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

/** A row's counters, as a JSON array. */
export const COUNTERS_JSON = `array_to_json(ARRAY[${COUNTERS.map(({ column, isFlag }) => (isFlag ? `${column}::int` : column))}])`;

/** As `activityOf` gives it, for a row of `rooms`. */
export const ACTIVITY = "greatest(last_message_ms, created_ms)";

/** One counter of the room at `at`, in the parameter `_states`, which has a row for each room. */
export function counterAt(at: string, field: keyof RoomState): string {
  const index = COUNTERS.findIndex((counter) => counter.field === field);
  return `_states[${at}][${index + 1}]${COUNTERS[index]?.isFlag ? " <> 0" : ""}`;
}

/** Sets all the counters of a row to those of the room at `at`. A slice of `_states` would copy the whole of it. */
export function setCounters(at: string): string {
  return COUNTERS.map(({ field, column }) => `${column} = ${counterAt(at, field)}`).join(", ");
}

export function stateOf(numbers: readonly number[]): RoomState {
  const state: Record<keyof RoomState, number | boolean> = emptyRoom(0);
  for (const [index, { field, isFlag }] of COUNTERS.entries())
    state[field] = isFlag ? numbers[index] === 1 : (numbers[index] ?? 0);
  return state as RoomState;
}
