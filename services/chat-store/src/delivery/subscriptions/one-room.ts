import { deliveredTo } from "../../rules/devices.js";
import { type Caller, mayRead, notAMember } from "../../rules/membership.js";
import type { Cursor } from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import type { RoomView } from "../../storage/room-view.js";
import { type Bookmark, skipping, startingAfter } from "../engine/bookmark.js";
import type { RoomSource, Subscriber } from "./room-source.js";

export interface RoomRequest extends Subscriber, Caller {
  readonly afterSeq: number | undefined;
}

/** Keeps a subscription on one room, for as long as its member may read there. */
export class OneRoom implements RoomSource {
  readonly member: string;
  readonly withState: boolean;
  readonly isInbox = false;
  readonly #request: RoomRequest;
  readonly #incarnation: number;
  /** As it was last read. */
  #cursor: Cursor | undefined;

  constructor(request: RoomRequest, { incarnation }: RoomState) {
    this.member = request.member;
    this.withState = request.withState;
    this.#request = request;
    this.#incarnation = incarnation;
  }

  findBookmark(
    { name, state }: RoomView,
    cursor: Cursor | undefined,
    current: Bookmark | undefined,
  ): Bookmark {
    // A bookmark in a destroyed room leads to the notice of that.
    if (state.incarnation > this.#incarnation) return current ?? startingAfter(0, this.#incarnation);
    const { member, device, afterSeq } = this.#request;
    // An erasure leaves no cursor, and a leave that a join with from_now has already followed hides more.
    const wasPutOut = this.#cursor?.joined && (!cursor || (cursor.hiddenSeq ?? 0) > this.hiddenSeq());
    if (member && (wasPutOut || !mayRead(this.#request, state, cursor))) throw notAMember(name, member);
    this.#cursor = cursor;
    const start = afterSeq ?? (cursor ? deliveredTo(device, cursor, name) : 0);
    return skipping(current ?? startingAfter(start, this.#incarnation), this.hiddenSeq());
  }

  caughtUp(): Promise<void> | undefined {
    return this.#request.admitDevice?.();
  }

  hiddenSeq(): number {
    return this.#cursor?.hiddenSeq ?? 0;
  }
}
