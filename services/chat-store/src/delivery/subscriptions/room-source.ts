import type { Frame } from "@postroom/server/rpc/frame";
import type { Refusal } from "@postroom/shared/refusal";
import type { Device } from "../../rules/devices.js";
import type { Cursor } from "../../rules/room.js";
import type { RoomView } from "../../storage/room-view.js";
import type { Bookmark } from "../engine/bookmark.js";

/** What a subscription asks of each of its rooms. */
export interface Following {
  /** Empty for a service that follows a room for itself. */
  readonly member: string;
  readonly withState: boolean;
  /** The subscriber is told when it is out of a room. */
  readonly isInbox: boolean;
  /** A room that is found from now on is one that the member has just joined. */
  readonly hasCaughtUp?: boolean;
  /**
   * Gives the subscriber's bookmark in the room as it now is, or undefined if it is to get nothing from it. A throw
   * ends the subscription.
   */
  findBookmark(
    room: RoomView,
    cursor: Cursor | undefined,
    current: Bookmark | undefined,
  ): Bookmark | undefined;
  /** As in the cursor that `findBookmark` was last given. */
  hiddenSeq(room: string): number;
  /** Is asked at the first read of a room whose name an earlier room had. */
  missedDestroy?(room: string): Promise<boolean>;
}

export interface Subscriber {
  readonly member: string;
  readonly device: Device | undefined;
  readonly withState: boolean;
  /** For a device with no place. It is called just before `caught_up`, so that a call that is refused replaces none. */
  admitDevice?(): Promise<void>;
}

/** Says which rooms a subscription follows, and from where. */
export interface RoomSource extends Following {
  /** Whether there are rooms still to be listed. `followMore` follows the next page of them. */
  readonly listing?: boolean;
  followMore?(): Promise<void>;
  caughtUp(): Promise<void> | undefined;
  dropped?(room: string): void;
  /** The frame that reports a damaged room. If there is none, the damage ends the subscription. */
  damageFrame?(room: string, damage: Refusal): Frame;
}
