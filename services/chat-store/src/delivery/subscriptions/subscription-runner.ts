import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import { sampledGauge } from "@postroom/server/metrics";
import { Frame } from "@postroom/server/rpc/frame";
import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../../conf.js";
import { checkWithinHead } from "../../rules/checks.js";
import { deliveredTo } from "../../rules/devices.js";
import { roomNotFound } from "../../rules/room.js";
import type { RoomView } from "../../storage/room-view.js";
import type { ChatStorage } from "../../storage/storage.js";
import type { DeliveryTools } from "../delivery-tools.js";
import { startingAfter } from "../engine/bookmark.js";
import type { Hub } from "../hub.js";
import { Inbox, type InboxRequest } from "./inbox.js";
import { type Outlet, type Subscriber, Subscription } from "./subscription.js";

/** Starts subscriptions, to one room or to an inbox. Each runs until its call ends. */
export class SubscriptionRunner {
  readonly #shared: Omit<DeliveryTools, "timeline">;
  readonly #running = new Set<Subscription>();
  readonly #followed = { rooms: 0 };

  constructor(storage: ChatStorage, hub: Hub, conf: ChatConf, { metrics }: Host) {
    this.#shared = { storage, hub, conf };
    sampledGauge(
      metrics,
      "postroom_chat_followed_rooms",
      "Rooms that open inboxes follow, added up.",
      () => this.#followed.rooms,
    );
    sampledGauge(
      metrics,
      "postroom_chat_subscriber_lag_max",
      "Messages waiting for the subscriber furthest behind.",
      () => [...this.#running].reduce((most, { lag }) => Math.max(most, lag), 0),
    );
    sampledGauge(
      metrics,
      "postroom_chat_watched",
      "Rooms and inboxes with a subscriber.",
      () => hub.rooms.size + hub.inboxes.size,
    );
  }

  /** Take them before a call's first read, so that what it has checked is of the timeline that it runs in. */
  toolsForCall(): DeliveryTools {
    return { ...this.#shared, timeline: this.#shared.hub.timeline };
  }

  subscribe(
    tools: DeliveryTools,
    { name, state }: RoomView,
    { member, device, withState }: Subscriber,
    afterSeq: number | undefined,
    outlet: Outlet,
  ): Promise<never> {
    checkWithinHead("after_seq", afterSeq ?? 0, state);
    const subscription = new Subscription(tools, outlet, name, {
      member,
      withState,
      async findBookmark(room, current) {
        if (current) return current;
        const cursor = afterSeq === undefined ? await room.cursor(member) : undefined;
        return startingAfter(afterSeq ?? (cursor ? deliveredTo(device, cursor, name) : 0), state.incarnation);
      },
      destroyed() {
        throw roomNotFound(name);
      },
    });
    subscription.follow(name);
    return this.#run(subscription, name);
  }

  async subscribeInbox(tools: DeliveryTools, request: InboxRequest, outlet: Outlet): Promise<never> {
    const inbox = new Inbox(tools, this.#followed, request, outlet);
    try {
      return await this.#run(inbox.subscription, "");
    } finally {
      inbox.close();
    }
  }

  async #run(subscription: Subscription, room: string): Promise<never> {
    this.#running.add(subscription);
    try {
      return await subscription.run(Frame.encode(SubscribeResponseSchema, { room, caughtUp: true }));
    } finally {
      this.#running.delete(subscription);
    }
  }
}
