import { limitReached } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { RoomView } from "../storage/room-view.js";
import { Position } from "./position.js";
import type { Subscription } from "./subscription.js";
import type { SubscriptionTools } from "./subscription-tools.js";

/** Keeps a subscription's rooms in step with a member's joins and leaves. */
export class Inbox {
  readonly #tools: SubscriptionTools;
  readonly #subscription: Subscription;
  readonly #member: string;
  readonly #maySee: (room: string) => boolean;
  /**
   * Its positions in the rooms that the member has left, oldest first, so that joining again repeats
   * nothing.
   */
  readonly #positionsLeft = new Map<string, Position>();

  constructor(
    tools: SubscriptionTools,
    subscription: Subscription,
    member: string,
    maySee: (room: string) => boolean,
  ) {
    this.#tools = tools;
    this.#subscription = subscription;
    this.#member = member;
    this.#maySee = maySee;
  }

  start(): void {
    const followAll = (): void => this.#subscription.beforeNextFrame(() => this.#followAll());
    this.#subscription.onClose(
      this.#tools.hub.inboxes.watch(this.#member, (room) =>
        room === undefined ? followAll() : this.#follow(room),
      ),
    );
    followAll();
  }

  async #followAll(): Promise<void> {
    const { storage, conf } = this.#tools;
    const rooms = await storage.inboxNames(this.#member, "", conf.inbox_rooms_max + 1);
    if (rooms.length > conf.inbox_rooms_max) await this.#refuse();
    for (const room of rooms) this.#follow(room);
  }

  #follow(name: string): void {
    if (this.#maySee(name))
      this.#subscription.follow(name, (room, current) => this.#findPosition(room, current));
    if (this.#subscription.roomCount > this.#tools.conf.inbox_rooms_max)
      this.#subscription.beforeNextFrame(() => this.#refuse());
  }

  async #findPosition(room: RoomView, current: Position | undefined): Promise<Position | undefined> {
    const cursor = await room.cursor(this.#member);
    if (!cursor?.joined) {
      if (current) this.#positionsLeft.set(room.name, current);
      const [oldest = ""] = this.#positionsLeft.keys();
      if (this.#positionsLeft.size > this.#tools.conf.inbox_rooms_max) this.#positionsLeft.delete(oldest);
      return undefined;
    }
    if (current) return current;
    const before = this.#positionsLeft.get(room.name);
    this.#positionsLeft.delete(room.name);
    return before && before.seq >= cursor.deliveredSeq
      ? before
      : new Position(cursor.deliveredSeq, room.state);
  }

  async #refuse(): Promise<never> {
    const problem = `the inbox of ${quote(this.#member)} has too many rooms`;
    throw limitReached("inbox_rooms_max", this.#tools.conf.inbox_rooms_max, problem);
  }
}
