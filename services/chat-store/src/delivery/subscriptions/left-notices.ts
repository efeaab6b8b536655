import type { Departures, LeftNotice, Reader } from "../../write/departures.js";
import { ROOMS_AT_ONCE } from "../engine/reading.js";

/** What a new inbox is told of the rooms that its member was put out of while it was away. */
export class LeftNotices {
  readonly #departures: Departures;
  readonly #reader: Required<Reader>;
  readonly #told = new Set<string>();

  constructor(departures: Departures, reader: Required<Reader>) {
    this.#departures = departures;
    this.#reader = reader;
  }

  /** Comes ahead of all messages, so that those of a later room of the same name are not dropped with the old. */
  async *beforeListing(): AsyncGenerator<LeftNotice[], void> {
    const destroyed = [...this.#reader.heldSeqs].filter(([, seq]) => seq === 0);
    yield this.#untold(destroyed.map(([room]) => ({ room, destroyed: true })));
    yield* this.#stored(() => true);
  }

  /** For the rooms that the listing lacked. The member may have left them since `beforeListing`. */
  async *afterListing(isFollowed: (room: string) => boolean): AsyncGenerator<LeftNotice[], void> {
    yield* this.#stored((room) => !isFollowed(room));
    const missing = [...this.#reader.heldSeqs.keys()].filter(
      (room) => !isFollowed(room) && !this.#told.has(room),
    );
    while (missing.length > 0) {
      const notices = missing
        .splice(0, ROOMS_AT_ONCE)
        .map((room) => this.#departures.noticeOf(this.#reader, room));
      yield this.#untold((await Promise.all(notices)).filter((notice) => notice !== undefined));
    }
  }

  /** Whether a room that was listed has been destroyed since, and the device has yet to be told. */
  async missedDestroy(room: string): Promise<boolean> {
    return (
      !this.#told.has(room) && (await this.#departures.unackedIn(this.#reader, room))?.destroyed === true
    );
  }

  async *#stored(isWanted: (room: string) => boolean): AsyncGenerator<LeftNotice[], void> {
    const isDue = (room: string): boolean => isWanted(room) && !this.#told.has(room);
    for await (const notices of this.#departures.unacked(this.#reader, isDue)) yield this.#untold(notices);
  }

  #untold(notices: readonly LeftNotice[]): LeftNotice[] {
    return notices.filter(({ room }) => !this.#told.has(room) && this.#told.add(room));
  }
}
