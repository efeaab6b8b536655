import type { Frame } from "@postroom/server/rpc/frame";
import type { RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import type { RoomProgress } from "../storage/storage.js";
import type { Position } from "./position.js";
import type { SubscriptionTools } from "./subscription-tools.js";

/** Gives the subscriber's position in the room as it now is, or undefined if it is to get nothing from it. */
export type FindPosition = (room: RoomView, current: Position | undefined) => Promise<Position | undefined>;

export type Phase =
  /** There is no position yet. News of a join can come before the join itself, so the room stays watched. */
  | "awaitingJoin"
  /** Some of what the room held when the position began is still unsent. */
  | "backlog"
  /** The backlog has been sent, and new commits go out as they come. */
  | "live"
  /** The subscriber has left and no join is expected, so the room can be dropped. */
  | "left";

/** One room of a subscription: its position there, and how new a view of the room it must read next. */
export class FollowedRoom {
  readonly name: string;
  readonly #tools: SubscriptionTools;
  readonly #findPosition: FindPosition;
  #phase: Phase = "awaitingJoin";
  #position: Position | undefined;
  /** The room's count of joins and leaves when the position was last looked for. */
  #membershipChangesSeen = -1;
  #newestHeard: RoomProgress = { version: 0, headSeq: 0 };
  /** At the start, and after news may have been missed, `newestHeard` cannot be relied on. */
  #nextRead: "current" | "newestHeard" = "current";
  #lastRead: RoomState | undefined;
  /** The latest version of the room at which the subscriber had a position. */
  #lastPositionVersion = 0;
  /** The newest version heard of when news of a join last came. The join itself is in a later one. */
  #joinExpectedAfter = 0;

  constructor(name: string, tools: SubscriptionTools, findPosition: FindPosition) {
    this.name = name;
    this.#tools = tools;
    this.#findPosition = findPosition;
  }

  get phase(): Phase {
    return this.#phase;
  }

  /** Whether the view that the last step read holds more to send. */
  get hasMore(): boolean {
    return this.#lastRead !== undefined && this.#position?.reached(this.#lastRead) === false;
  }

  get lag(): number {
    return this.#position ? Math.max(0, this.#newestHeard.headSeq - this.#position.seq) : 0;
  }

  /** Takes news of a commit. Undefined means that some may have been missed. */
  hear(progress: RoomProgress | undefined): void {
    if (!progress) this.#nextRead = "current";
    else if (progress.version > this.#newestHeard.version) this.#newestHeard = progress;
  }

  expectJoin(): void {
    this.#joinExpectedAfter = this.#newestHeard.version;
    if (this.#phase === "left") this.#phase = "awaitingJoin";
  }

  /** Reads the room and moves one page on. Gives the frame to send, if there is one. */
  async step(): Promise<Frame | undefined> {
    const { storage, frames, conf } = this.#tools;
    const atLeast = this.#nextRead === "current" ? undefined : this.#newestHeard.version;
    this.#nextRead = "newestHeard";
    const room = await storage.room(this.name, atLeast);
    if (!room) return undefined;
    const { state } = room;
    this.#lastRead = state;
    this.hear(state);
    if (this.#membershipChangesSeen !== state.membershipChanges) {
      this.#membershipChangesSeen = state.membershipChanges;
      this.#position = await this.#findPosition(room, this.#position);
    }
    if (!this.#position) {
      this.#phase = this.#lastPositionVersion > this.#joinExpectedAfter ? "left" : "awaitingJoin";
      return undefined;
    }
    this.#lastPositionVersion = state.version;
    const frame = await this.#position.step(room, frames, conf.page_size_max);
    this.#phase = this.#position.pastBacklog ? "live" : "backlog";
    return frame;
  }
}
