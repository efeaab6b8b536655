import { limitReached } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { RoomView } from "../storage/room-view.js";
import type { DeliveryTools } from "./delivery-tools.js";
import { Position } from "./position.js";
import type { Subscription } from "./subscription.js";

/** Keeps a subscription's rooms in step with a member's joins and leaves. */
export class Inbox {
  readonly #tools: DeliveryTools;
  readonly #subscription: Subscription;
  readonly #member: string;
  readonly #maySee: (room: string) => boolean;
  /** Where the member stood in the rooms it has left, oldest first, so that a return repeats nothing. */
  readonly #left = new Map<string, Position>();

  constructor(
    tools: DeliveryTools,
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
    const followAll = (): void => this.#subscription.schedule(() => this.#followAll());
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
    if (this.#maySee(name)) this.#subscription.follow(name, (room, current) => this.#place(room, current));
    if (this.#subscription.roomCount > this.#tools.conf.inbox_rooms_max)
      this.#subscription.schedule(() => this.#refuse());
  }

  async #place(room: RoomView, current: Position | undefined): Promise<Position | undefined> {
    const cursor = await room.cursor(this.#member);
    if (!cursor?.joined) {
      if (current) this.#left.set(room.name, current);
      const [oldest = ""] = this.#left.keys();
      if (this.#left.size > this.#tools.conf.inbox_rooms_max) this.#left.delete(oldest);
      return undefined;
    }
    if (current) return current;
    const before = this.#left.get(room.name);
    this.#left.delete(room.name);
    return before && before.seq >= cursor.deliveredSeq
      ? before
      : new Position(cursor.deliveredSeq, room.state);
  }

  async #refuse(): Promise<never> {
    const problem = `the inbox of ${quote(this.#member)} has too many rooms`;
    throw limitReached("inbox_rooms_max", this.#tools.conf.inbox_rooms_max, problem);
  }
}
