import type { Frame } from "@postroom/server/rpc/frame";
import type { RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import type { RoomProgress } from "../storage/storage.js";
import type { DeliveryTools } from "./delivery-tools.js";
import type { Position } from "./position.js";

/** Decides, from the room as it now is, where its subscriber stands; or that it is to get nothing. */
export type Placement = (room: RoomView, current: Position | undefined) => Promise<Position | undefined>;

/** One room of a subscription: its position there, and how new a view of the room it must read next. */
export class Track {
  readonly name: string;
  readonly #tools: DeliveryTools;
  readonly #place: Placement;
  #position: Position | undefined;
  /** The room's count of membership changes when the position was last decided. */
  #placedAt = -1;
  #heard: RoomProgress = { version: 0, headSeq: 0 };
  /** Only a read that is sure to be current can tell what has happened. */
  #inDoubt = true;
  #state: RoomState | undefined;
  /** The latest version at which there was a position, and the version after which a join is expected. */
  #placedThrough = 0;
  #joinExpectedAfter = 0;

  constructor(name: string, tools: DeliveryTools, place: Placement) {
    this.name = name;
    this.#tools = tools;
    this.#place = place;
  }

  get pastBacklog(): boolean {
    return this.#position?.pastBacklog ?? true;
  }

  /** The last step's view of the room holds more to send. */
  get behind(): boolean {
    return this.#state !== undefined && this.#position?.reached(this.#state) === false;
  }

  /** The subscriber has left. News of a join can come before the join, so none may be outstanding. */
  get finished(): boolean {
    return !this.#position && this.#placedThrough > this.#joinExpectedAfter;
  }

  get lag(): number {
    return this.#position ? Math.max(0, this.#heard.headSeq - this.#position.seq) : 0;
  }

  hear(progress: RoomProgress | undefined): void {
    if (!progress) this.#inDoubt = true;
    else if (progress.version > this.#heard.version) this.#heard = progress;
  }

  expectJoin(): void {
    this.#joinExpectedAfter = this.#heard.version;
  }

  async step(): Promise<Frame | undefined> {
    const { storage, frames, conf } = this.#tools;
    const atLeast = this.#inDoubt ? undefined : this.#heard.version;
    this.#inDoubt = false;
    const room = await storage.room(this.name, atLeast);
    if (!room) return undefined;
    const { state } = room;
    this.#state = state;
    this.hear(state);
    if (this.#placedAt !== state.membershipChanges) {
      this.#placedAt = state.membershipChanges;
      this.#position = await this.#place(room, this.#position);
    }
    if (this.#position) this.#placedThrough = state.version;
    return this.#position?.step(room, frames, conf.page_size_max);
  }
}
