import type { Departures, LeftNotice } from "../../write/departures.js";
import { ROOMS_AT_ONCE } from "../engine/reading.js";
import type { Subscriber } from "./subscription.js";

/** What a new inbox is told of the rooms that its member was put out of while it was away. */
export class LeftNotices {
  readonly #departures: Departures;
  readonly #subscriber: Subscriber;
  readonly #landmarked: ReadonlyMap<string, boolean>;
  readonly #told = new Set<string>();

  /** `landmarked` are the rooms that the caller holds messages of, each with whether that room was destroyed. */
  constructor(departures: Departures, subscriber: Subscriber, landmarked: ReadonlyMap<string, boolean>) {
    this.#departures = departures;
    this.#subscriber = subscriber;
    this.#landmarked = landmarked;
  }

  /** Comes ahead of all messages, so that those of a later room of the same name are not dropped with the old. */
  async *beforeListing(): AsyncGenerator<LeftNotice[], void> {
    const destroyed = [...this.#landmarked].filter(([, isGone]) => isGone);
    yield this.#untold(destroyed.map(([room]) => ({ room, destroyed: true })));
    yield* this.#stored(() => true);
  }

  /** For the rooms that the listing lacked. The member may have left them since `beforeListing`. */
  async *afterListing(isFollowed: (room: string) => boolean): AsyncGenerator<LeftNotice[], void> {
    yield* this.#stored((room) => !isFollowed(room));
    const missing = [...this.#landmarked.keys()].filter((room) => !isFollowed(room) && !this.#told.has(room));
    while (missing.length > 0) {
      const notices = missing
        .splice(0, ROOMS_AT_ONCE)
        .map((room) => this.#departures.noticeOf(this.#subscriber.member, room));
      yield this.#untold((await Promise.all(notices)).filter((notice) => notice !== undefined));
    }
  }

  /** Whether a room that was listed has been destroyed since, and the device has yet to be told. */
  async missedDestroy(room: string): Promise<boolean> {
    const { member, device } = this.#subscriber;
    return (
      !this.#told.has(room) && (await this.#departures.unackedIn(member, device, room))?.destroyed === true
    );
  }

  async *#stored(isWanted: (room: string) => boolean): AsyncGenerator<LeftNotice[], void> {
    const { member, device } = this.#subscriber;
    const isDue = (room: string): boolean => isWanted(room) && !this.#told.has(room);
    for await (const notices of this.#departures.unacked(member, device, isDue)) yield this.#untold(notices);
  }

  #untold(notices: readonly LeftNotice[]): LeftNotice[] {
    return notices.filter(({ room }) => !this.#told.has(room) && this.#told.add(room));
  }
}
