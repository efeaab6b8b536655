import { messageOf } from "@postroom/shared/text";
import type { BoardEvent } from "../model/agents/events.js";
import { decode } from "../record/codec.js";
import { eventKey } from "../record/keys.js";
import type { SessionRecord } from "../record/record.js";
import { storeUnavailable } from "./post-reader.js";

/** The most events that are read from the record at once. */
const PART_EVENTS = 128;

/** Reads a session's events from its record, which drops the oldest first. A failed read throws STORE_UNAVAILABLE. */
export class EventReader {
  readonly #record: SessionRecord;

  constructor(record: SessionRecord) {
    this.#record = record;
  }

  /** The number of the first event from `sinceMs` on that the record has, or else `newest` + 1. */
  async firstSince(sinceMs: number, newest: number): Promise<number> {
    let [low, high] = [1, newest + 1];
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const [event] = await this.#read(middle, middle);
      if (event && event.atMs >= sinceMs) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  /** Those that it has between two numbers, both included. */
  async *between(first: number, last: number): AsyncGenerator<BoardEvent> {
    for (let from = first; from <= last; from += PART_EVENTS)
      yield* await this.#read(from, Math.min(from + PART_EVENTS - 1, last));
  }

  async has(number: number): Promise<boolean> {
    return (await this.#read(number, number)).length > 0;
  }

  async #read(first: number, last: number): Promise<BoardEvent[]> {
    const keys = Array.from({ length: last - first + 1 }, (_, place) => eventKey(first + place));
    const entries = await this.#record.entriesAt(keys).catch((error: unknown) => {
      throw storeUnavailable(messageOf(error));
    });
    return entries
      .map(decode)
      .flatMap((change) => (change?.effect.type === "event" ? change.effect.event : []));
  }
}
