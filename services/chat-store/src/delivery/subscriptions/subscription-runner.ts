import { sampledGauge } from "@postroom/server/metrics";
import type { Host } from "@postroom/server/service";
import type { RoomView } from "../../storage/room-view.js";
import type { Departures } from "../../write/departures.js";
import type { SubscriptionTools } from "../delivery-tools.js";
import { Inbox, type InboxRequest } from "./inbox.js";
import { OneRoom, type RoomRequest } from "./one-room.js";
import { type Outlet, Subscription } from "./subscription.js";

/** Starts subscriptions, to one room or to an inbox. Each runs until its call ends. */
export class SubscriptionRunner {
  readonly #shared: Omit<SubscriptionTools, "era">;
  readonly #departures: Departures;
  readonly #running = new Set<Subscription>();
  readonly #followed = { rooms: 0 };

  constructor(shared: Omit<SubscriptionTools, "era">, departures: Departures, { metrics }: Host) {
    const { hub } = shared;
    this.#shared = shared;
    this.#departures = departures;
    sampledGauge(
      metrics,
      "postroom_chat_followed_rooms",
      "Rooms that open inboxes follow, of followed_rooms_max.",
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

  /** Take them before a call's first read, so that what it has checked is of the era that it runs in. */
  toolsForCall(): SubscriptionTools {
    return { ...this.#shared, era: this.#shared.hub.era };
  }

  subscribe(
    tools: SubscriptionTools,
    { name, state }: RoomView,
    request: RoomRequest,
    outlet: Outlet,
  ): Promise<never> {
    const subscription = new Subscription(tools, outlet, name, new OneRoom(request, state));
    subscription.follow(name);
    return this.#run(subscription, name);
  }

  async subscribeInbox(tools: SubscriptionTools, request: InboxRequest, outlet: Outlet): Promise<never> {
    const inbox = new Inbox(tools, this.#departures, this.#followed, request, outlet);
    try {
      return await this.#run(inbox.subscription, "");
    } finally {
      inbox.close();
    }
  }

  async #run(subscription: Subscription, room: string): Promise<never> {
    this.#running.add(subscription);
    try {
      return await subscription.run(room);
    } finally {
      this.#running.delete(subscription);
    }
  }
}
