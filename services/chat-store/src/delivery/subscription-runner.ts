import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import { sampledGauge } from "@postroom/server/metrics";
import { Frame } from "@postroom/server/rpc/frame";
import type { Host } from "@postroom/server/service";
import type { ChatConf } from "../conf.js";
import { checkWithinHead } from "../rules/checks.js";
import { deliveredTo } from "../rules/devices.js";
import { roomNotFound } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import { Frames } from "./frames.js";
import type { Hub } from "./hub.js";
import { Inbox, type InboxRequest } from "./inbox.js";
import { Position } from "./position.js";
import { StateFrames } from "./state-frames.js";
import { type Outlet, type Subscriber, Subscription } from "./subscription.js";
import type { SubscriptionTools } from "./subscription-tools.js";

/** Starts subscriptions, to one room or to an inbox. Each runs until its call ends. */
export class SubscriptionRunner {
  readonly #tools: SubscriptionTools;
  readonly #running = new Set<Subscription>();

  constructor(storage: ChatStorage, hub: Hub, conf: ChatConf, { metrics }: Host) {
    this.#tools = {
      storage,
      hub,
      conf,
      frames: new Frames(conf),
      stateFrames: new StateFrames(conf),
      followed: { rooms: 0 },
    };
    sampledGauge(
      metrics,
      "postroom_chat_followed_rooms",
      "Rooms that open inboxes follow, added up.",
      () => this.#tools.followed.rooms,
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

  async subscribe(
    room: RoomView,
    { member, device, withState }: Subscriber,
    afterSeq: number | undefined,
    outlet: Outlet,
  ): Promise<never> {
    const { name } = room;
    const cursor = afterSeq === undefined ? await room.cursor(member) : undefined;
    const start = afterSeq ?? (cursor ? deliveredTo(device, cursor, name) : 0);
    checkWithinHead("after_seq", start, room.state);
    const position = new Position(start, room.state);
    const destroyed = (): never => {
      throw roomNotFound(name);
    };
    const source = { member, withState, findPosition: async () => position, destroyed };
    const subscription = new Subscription(this.#tools, outlet, name, source);
    subscription.follow(name);
    return this.#run(subscription, name);
  }

  async subscribeInbox(request: InboxRequest, outlet: Outlet): Promise<never> {
    const inbox = new Inbox(this.#tools, request, outlet);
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
