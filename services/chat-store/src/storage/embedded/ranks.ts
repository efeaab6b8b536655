import { activityOf } from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import type { Rank } from "../rank.js";

const AGE_CHARS = Number.MAX_SAFE_INTEGER.toString(36).length;

/** A rank as text that sorts as it does. */
export function rankKey({ activityMs, name }: Rank): string {
  const age = Math.max(0, Number.MAX_SAFE_INTEGER - activityMs);
  return age.toString(36).padStart(AGE_CHARS, "0") + name;
}

export function rankOfKey(key: string): Rank {
  const age = Number.parseInt(key.slice(0, AGE_CHARS), 36);
  return { activityMs: Number.MAX_SAFE_INTEGER - age, name: key.slice(AGE_CHARS) };
}

/** Only a room with cursors is ranked. */
export function rankKeyOf(room: string, state: RoomState | undefined): string | undefined {
  return state?.cursorCount ? rankKey(activityOf(room, state)) : undefined;
}
