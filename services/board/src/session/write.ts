import type { Change } from "../model/board.js";
import type { Command } from "../model/plan.js";
import { ENTRY_OVERHEAD_BYTES, type Entry } from "../record/record.js";

/** A change, encoded and ready to be stored. */
export interface Write {
  /** Stored with the entry. If the store's answer is lost, finding this id shows that the write succeeded. */
  readonly id: string;
  /** The command that caused the change. */
  readonly command: Command;
  readonly change: Change;
  readonly entry: Entry;
  /** The change is a post that is too large for the store, and the entry has only its ordinal. */
  readonly omitted: boolean;
}

/** At least what the entry takes up in any store. */
export function entryBytes({ entry }: Pick<Write, "entry">): number {
  return entry.value.length + ENTRY_OVERHEAD_BYTES;
}
