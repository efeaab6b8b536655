import { randomBytes } from "node:crypto";
import type { Change } from "../model/board.js";
import type { Command } from "../model/plan.js";
import { encode } from "../record/codec.js";
import { ENTRY_OVERHEAD_BYTES, type Entry, type RecordStore } from "../record/record.js";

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

/** Encodes the changes of one session. */
export class WriteEncoder {
  readonly #store: RecordStore;
  /** Makes the ids of these writes differ from those of any other replica or restart. */
  readonly #idPrefix = randomBytes(6).toString("base64url");
  #count = 0;

  constructor(store: RecordStore) {
    this.#store = store;
  }

  readonly nextId = (): string => `${this.#idPrefix}.${++this.#count}`;

  /** Of a post too large for the store only the ordinal is written, so later posts can follow. */
  encode(command: Command, change: Change): Write {
    const id = this.nextId();
    const whole = encode(change, id);
    const fits = whole.value.length <= this.#store.valueBytesMax;
    const omitted = !fits && change.effect.type === "post";
    const effect = omitted ? ({ type: "omission" } as const) : change.effect;
    const entry = fits ? whole : encode({ ...change, effect, nextEvent: undefined }, id);
    return { id, command, change, entry, omitted };
  }
}
