import { SubscribeInboxResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import { limitReached, type Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { deliveredTo } from "../../rules/devices.js";
import { roomWasDestroyed } from "../../rules/erasure.js";
import type { RoomView } from "../../storage/room-view.js";
import type { DeliveryTools } from "../delivery-tools.js";
import { type Bookmark, startingAfter } from "../engine/bookmark.js";
import { type Outlet, type RoomSource, type Subscriber, Subscription } from "./subscription.js";

const ROOMS_PER_LISTING = 1000;

export interface InboxRequest extends Subscriber {
  readonly reportDamage: boolean;
  readonly followNamesakes: boolean;
  /** The incarnations that the caller's landmarks are from. The inbox removes each once it has read that room. */
  readonly incarnations: Map<string, number>;
  maySee(room: string): boolean;
}

/** Keeps a subscription's rooms in step with a member's joins and leaves. */
export class Inbox implements RoomSource {
  readonly member: string;
  readonly withState: boolean;
  readonly subscription: Subscription;
  readonly #tools: DeliveryTools;
  readonly #request: InboxRequest;
  readonly #outlet: Outlet;
  /** The rooms that all open inboxes follow, added up. */
  readonly #followed: { rooms: number };
  /** In the rooms that the member has left, oldest first, so that joining again repeats nothing. */
  readonly #bookmarksLeft = new Map<string, Bookmark>();
  /** The destroyed rooms whose seqs the caller may still go by. */
  #destroyed: Set<string> | undefined;
  /** The name that the listing of the member's rooms goes on from, until it is complete. */
  #listed: { readonly after: string } | undefined = { after: "" };
  /** This inbox's part of followed_rooms_max. */
  #counted = 0;

  constructor(tools: DeliveryTools, followed: { rooms: number }, request: InboxRequest, outlet: Outlet) {
    this.member = request.member;
    this.withState = request.withState;
    this.#tools = tools;
    this.#followed = followed;
    this.#request = request;
    this.#outlet = outlet;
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
  }

  readonly findBookmark = async (
    room: RoomView,
    current: Bookmark | undefined,
  ): Promise<Bookmark | undefined> => {
    const { incarnations } = this.#request;
    const incarnation = incarnations.get(room.name) ?? room.state.incarnation;
    const cursor = await room.cursor(this.member);
    incarnations.delete(room.name);
    // The room was destroyed after the landmark was checked. A bookmark in the old room leads to the notice of that.
    if (incarnation < room.state.incarnation) return startingAfter(0, incarnation);
    if (!cursor?.joined) {
      if (current) this.#bookmarksLeft.set(room.name, current);
      const [oldest = ""] = this.#bookmarksLeft.keys();
      if (this.#bookmarksLeft.size > this.#tools.conf.inbox_rooms_max) this.#bookmarksLeft.delete(oldest);
      return undefined;
    }
    if (current) return current;
    if (this.#destroyed?.has(room.name)) throw roomWasDestroyed(room.name, { head: room.state.headSeq });
    const before = this.#bookmarksLeft.get(room.name);
    this.#bookmarksLeft.delete(room.name);
    // The bookmark in a destroyed room leads to the notice of that, ahead of its namesake.
    if (before && before.incarnation < room.state.incarnation) return before;
    const start = deliveredTo(this.#request.device, cursor, room.name);
    return before && before.seq >= start ? before : startingAfter(start, room.state.incarnation);
  };

  destroyed(room: string): void {
    if (this.#request.followNamesakes) return;
    this.#destroyed = (this.#destroyed ?? new Set()).add(room);
    if (this.#destroyed.size > this.#tools.conf.inbox_rooms_max) throw roomWasDestroyed(room);
  }

  dropped(): void {
    this.#count(-1);
  }

  damageFrame(room: string, { metadata, detail }: Refusal): Frame | undefined {
    if (!this.#request.reportDamage) return undefined;
    return Frame.encode(SubscribeInboxResponseSchema, {
      room,
      damage: { seq: BigInt(metadata.seq ?? 0), detail },
    });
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
