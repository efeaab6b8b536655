import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import { sampledGauge } from "@postroom/server/metrics";
import { Frame } from "@postroom/server/rpc/frame";
import type { Host } from "@postroom/server/service";
import { limitReached } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { existingRoom } from "../read/walk.js";
import { checkWithinHead } from "../rules/checks.js";
import type { ChatStorage } from "../storage/storage.js";
import type { DeliveryTools } from "./delivery-tools.js";
import { Frames } from "./frames.js";
import type { Hub } from "./hub.js";
import { Position } from "./position.js";
import { type Outlet, Subscription } from "./subscription.js";
import { fixedAt, whileJoined } from "./track.js";

/** Starts subscriptions, to one room or to an inbox. Each runs until its call ends. */
export class Delivery {
  readonly #tools: DeliveryTools;
  readonly #running = new Set<Subscription>();

  constructor(storage: ChatStorage, hub: Hub, conf: ChatConf, { metrics, sendBudget }: Host) {
    this.#tools = { storage, hub, conf, frames: new Frames(conf, sendBudget) };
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
    name: string,
    member: string,
    afterSeq: number | undefined,
    outlet: Outlet,
  ): Promise<never> {
    const room = await existingRoom(this.#tools.storage, name);
    const start = afterSeq ?? (await room.cursors.get(member))?.deliveredSeq ?? 0;
    checkWithinHead("after_seq", start, room.state);
    const subscription = new Subscription(this.#tools, outlet);
    subscription.follow(name, fixedAt(new Position(start, room.state)));
    return this.#run(subscription, name);
  }

  subscribeInbox(member: string, maySee: (room: string) => boolean, outlet: Outlet): Promise<never> {
    const { storage, hub, conf } = this.#tools;
    const subscription = new Subscription(this.#tools, outlet);
    const limit = conf.inbox_rooms_max;
    const refuse = async (): Promise<never> => {
      throw limitReached("inbox_rooms_max", limit, `the inbox of ${quote(member)} has too many rooms`);
    };
    const follow = (room: string): void => {
      if (maySee(room)) subscription.follow(room, whileJoined(member));
      if (subscription.roomCount > limit) subscription.schedule(refuse);
    };
    const followAll = async (): Promise<void> => {
      const rooms = await storage.inboxNames(member, "", limit + 1);
      return rooms.length > limit ? refuse() : rooms.forEach(follow);
    };
    subscription.onClose(
      hub.inboxes.watch(member, (room) =>
        room === undefined ? subscription.schedule(followAll) : follow(room),
      ),
    );
    subscription.schedule(followAll);
    return this.#run(subscription, "");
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
