import { hash } from "node:crypto";

/** A control character, so no room has a name that begins with it. */
export const HIDDEN_MARK = "\u0002";
/** Hidden names sort before this, and rooms' names after it. */
export const PAST_HIDDEN = "\u0003";

/** What a compaction leaves of a destroyed room's name. It is the same in every store. */
export function hiddenName(room: string): string {
  return HIDDEN_MARK + hash("sha256", room, "hex");
}

export function isHiddenName(name: string): boolean {
  return name.startsWith(HIDDEN_MARK);
}
