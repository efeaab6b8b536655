import { SubscribeInboxResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import { limitReached, type Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { deliveredTo } from "../../rules/devices.js";
import type { Cursor } from "../../rules/room.js";
import type { RoomView } from "../../storage/room-view.js";
import type { Departures, LeftNotice } from "../../write/departures.js";
import type { SubscriptionTools } from "../delivery-tools.js";
import { type Bookmark, skipping, startingAfter } from "../engine/bookmark.js";
import { LeftNotices } from "./left-notices.js";
import type { RoomSource, Subscriber } from "./room-source.js";
import { leftFrame } from "./step-frame.js";
import { type Outlet, Subscription } from "./subscription.js";

const ROOMS_PER_LISTING = 1000;

export interface InboxRequest extends Subscriber {
  /** As in `Reader`. The inbox empties it once it has caught up. */
  readonly heldSeqs: Map<string, number>;
  readonly fromRead: boolean;
  maySee(room: string): boolean;
}

/** Keeps a subscription's rooms in step with a member's joins and leaves. */
export class Inbox implements RoomSource {
  readonly member: string;
  readonly withState: boolean;
  readonly isInbox = true;
  readonly subscription: Subscription;
  readonly #tools: SubscriptionTools;
  readonly #request: InboxRequest;
  readonly #outlet: Outlet;
  /** The rooms that all open inboxes follow, added up. */
  readonly #followed: { rooms: number };
  /** In the rooms that the member has left, oldest first, so that joining again repeats nothing. */
  readonly #bookmarksLeft = new Map<string, Bookmark>();
  /** Only for the followed rooms that hide anything from the member. */
  readonly #hiddenSeqs = new Map<string, number>();
  /** Until the inbox has caught up. */
  #leftNotices: LeftNotices | undefined;
  /** The name that the listing of the member's rooms goes on from, until it is complete. */
  #listed: { readonly after: string } | undefined = { after: "" };
  /** This inbox's part of followed_rooms_max. */
  #counted = 0;

  constructor(
    tools: SubscriptionTools,
    departures: Departures,
    followed: { rooms: number },
    request: InboxRequest,
    outlet: Outlet,
  ) {
    this.member = request.member;
    this.withState = request.withState;
    this.#tools = tools;
    this.#followed = followed;
    this.#request = request;
    this.#outlet = outlet;
    this.#leftNotices = new LeftNotices(departures, request);
    this.subscription = new Subscription(tools, outlet, `inbox\0${request.member}`, this);
    tools.hub.inboxes.watch(request.member, this.#hear);
    // An abort unwatches at once, ahead of `close`, so that no join adds a room while the subscription is letting go
    // of the others.
    outlet.signal.addEventListener("abort", () => tools.hub.inboxes.unwatch(request.member, this.#hear));
  }

  close(): void {
    this.#tools.hub.inboxes.unwatch(this.member, this.#hear);
    this.#followed.rooms -= this.#counted;
  }

  get listing(): boolean {
    return this.#listed !== undefined;
  }

  async followMore(): Promise<void> {
    const listed = this.#listed;
    const notices = this.#leftNotices;
    if (notices && listed?.after === "") await this.#tell(notices.beforeListing());
    const rooms = await this.#tools.storage.list({
      member: this.member,
      prefix: "",
      after: listed?.after ?? "",
      limit: ROOMS_PER_LISTING,
    });
    for (const { name } of rooms) this.#follow(name);
    // If news was missed meanwhile, the listing has been started again.
    if (this.#listed !== listed) return;
    const after = rooms[ROOMS_PER_LISTING - 1]?.name;
    this.#listed = after === undefined ? undefined : { after };
    if (this.#listed || !notices) return;
    await this.#tell(notices.afterListing((room) => this.subscription.follows(room)));
  }

  async missedDestroy(room: string): Promise<boolean> {
    return (await this.#leftNotices?.missedDestroy(room)) ?? false;
  }

  get hasCaughtUp(): boolean {
    return !this.#leftNotices;
  }

  caughtUp(): Promise<void> | undefined {
    this.#request.heldSeqs.clear();
    this.#leftNotices = undefined;
    return this.#request.admitDevice?.();
  }

  findBookmark(
    room: RoomView,
    cursor: Cursor | undefined,
    current: Bookmark | undefined,
  ): Bookmark | undefined {
    const { name, state } = room;
    if (!cursor?.joined) {
      if (current) this.#bookmarksLeft.set(name, current);
      const [oldest = ""] = this.#bookmarksLeft.keys();
      if (this.#bookmarksLeft.size > this.#tools.conf.inbox_rooms_max) this.#bookmarksLeft.delete(oldest);
      return undefined;
    }
    const { hiddenSeq = 0 } = cursor;
    if (hiddenSeq > 0) this.#hiddenSeqs.set(name, hiddenSeq);
    else this.#hiddenSeqs.delete(name);
    if (current) return skipping(current, hiddenSeq);
    const before = this.#bookmarksLeft.get(name);
    this.#bookmarksLeft.delete(name);
    // The bookmark in a destroyed room leads to the notice of that, ahead of the later room of its name.
    if (before && before.incarnation < state.incarnation) return before;
    const { device, fromRead, heldSeqs } = this.#request;
    // A device that comes back after a break goes on from its landmark, whatever was read elsewhere meanwhile.
    const skippedSeq = fromRead ? Math.min(cursor.readSeq, heldSeqs.get(name) || Infinity) : 0;
    const start = Math.max(deliveredTo(device, cursor, name, skippedSeq), hiddenSeq);
    return before && before.seq >= start ? before : startingAfter(start, state.incarnation);
  }

  hiddenSeq(room: string): number {
    return this.#hiddenSeqs.get(room) ?? 0;
  }

  dropped(room: string): void {
    this.#hiddenSeqs.delete(room);
    this.#count(-1);
  }

  damageFrame(room: string, { metadata, detail }: Refusal): Frame {
    return Frame.encode(SubscribeInboxResponseSchema, {
      room,
      damage: { seq: Number(metadata.seq ?? 0), detail },
    });
  }

  async #tell(pages: AsyncIterable<LeftNotice[]>): Promise<void> {
    for await (const page of pages) {
      this.#tools.era.requireCurrent();
      for (const notice of page)
        if (this.#request.maySee(notice.room)) await this.#outlet.send(leftFrame(notice));
    }
  }

  readonly #hear = (_member: string, room: string | undefined): void => {
    try {
      if (room === undefined) this.#listed = { after: "" };
      else this.#follow(room);
      this.subscription.wake();
    } catch (refusal) {
      this.#outlet.fail(refusal as Refusal);
    }
  };

  #follow(room: string): void {
    if (!this.#request.maySee(room)) return;
    if (!this.subscription.follows(room)) {
      const { conf } = this.#tools;
      if (this.subscription.roomCount >= conf.inbox_rooms_max) {
        const problem = `the inbox of ${quote(this.member)} has too many rooms`;
        throw limitReached("inbox_rooms_max", conf.inbox_rooms_max, problem);
      }
      if (this.#followed.rooms >= conf.followed_rooms_max)
        throw limitReached(
          "followed_rooms_max",
          conf.followed_rooms_max,
          "open inboxes follow too many rooms",
        );
      this.#count(1);
    }
    this.subscription.follow(room);
  }

  #count(rooms: number): void {
    this.#counted += rooms;
    this.#followed.rooms += rooms;
  }
}
