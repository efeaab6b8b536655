import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import type { Draft } from "@postroom/server/rpc/handlers";
import { type RoomState, roomNotFound } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";
import type { RoomNews } from "../storage/storage.js";
import { Position } from "./position.js";
import { StatePosition } from "./state-position.js";
import type { SubscriptionTools } from "./subscription-tools.js";

/** Gives the subscriber's position in the room as it now is, or undefined if it is to get nothing from it. */
export type FindPosition = (room: RoomView, current: Position | undefined) => Promise<Position | undefined>;

/** What a subscription asks of each of its rooms. */
export interface Following {
  readonly member: string;
  readonly withState: boolean;
  readonly findPosition: FindPosition;
  /** Is called once the subscriber has been told that a room was destroyed. A throw ends the subscription. */
  destroyed(room: string): void;
}

/** One room of a subscription: its position there, and how new a view of the room it must read next. */
export class FollowedRoom {
  readonly name: string;
  readonly #tools: SubscriptionTools;
  readonly #following: Following;
  #position: Position | undefined;
  /** Only with state, and only while there is a position. */
  #statePosition: StatePosition | undefined;
  /** Messages and state take turns, so that a flood of either does not hold up the other. */
  #stateGoesNext = true;
  /** The member has left, and a subscriber with state has yet to be sent the cursor that says so. */
  #leaveUnsent = false;
  /** From finding the position's room destroyed until a namesake is looked for. */
  #destroyNotice: "unsent" | "sent" | undefined;
  /** The room's count of joins and leaves when the position was last looked for. */
  #membershipChangesSeen = -1;
  #newestHeard: RoomNews = { version: 0, headSeq: 0 };
  /** At the start, and after news may have been missed, `newestHeard` cannot be relied on. */
  #nextRead: "current" | "newestHeard" = "current";
  #lastRead: RoomState | undefined;
  /** News of a join can come before the join itself, so the room stays watched until that is seen. */
  #joinExpected = true;

  constructor(name: string, tools: SubscriptionTools, following: Following) {
    this.name = name;
    this.#tools = tools;
    this.#following = following;
  }

  /** Takes a room up again from its `restingState`. */
  resumeFrom(state: RoomState): this {
    this.#position = Position.atEndOf(state);
    if (this.#following.withState) this.#statePosition = StatePosition.atEndOf(this.name, state, this.#tools);
    this.#membershipChangesSeen = state.membershipChanges;
    this.#newestHeard = state;
    this.#nextRead = "newestHeard";
    this.#joinExpected = false;
    return this;
  }

  /** Once all of the room has been sent, the state that was read last says all that this object does. */
  get restingState(): RoomState | undefined {
    const state = this.#lastRead;
    const settled = state && !this.#joinExpected && this.#newestHeard.version === state.version;
    if (!settled || this.#statePosition?.restsAt(state) === false) return undefined;
    return this.#position?.seq === state.headSeq && !this.hasMore ? state : undefined;
  }

  /** Some of what the room held when the position began is still unsent. */
  get inBacklog(): boolean {
    return this.#position?.pastBacklog === false || this.#statePosition?.pastBacklog === false;
  }

  /** The subscriber has left and no join is expected, so the room can be dropped. */
  get left(): boolean {
    return !this.#position && !this.#joinExpected;
  }

  /** Whether the view that the last step read holds more to send. */
  get hasMore(): boolean {
    const state = this.#lastRead;
    if (!state) return false;
    return (
      this.#position?.reached(state) === false ||
      this.#leaveUnsent ||
      this.#destroyNotice !== undefined ||
      this.#statePosition?.hasMore(state) === true
    );
  }

  get lag(): number {
    return this.#position ? Math.max(0, this.#newestHeard.headSeq - this.#position.seq) : 0;
  }

  /** Takes news of a commit. Undefined means that anything may have happened, a join included. */
  hear(progress: RoomNews | undefined): void {
    if (!progress) {
      this.#nextRead = "current";
      this.#joinExpected = true;
    } else if (progress.version > this.#newestHeard.version) this.#newestHeard = progress;
  }

  /** News may have been missed, so the next read must be a current one. */
  get inDoubt(): boolean {
    return this.#nextRead === "current";
  }

  /**
   * Reads how the room stands, and whether the subscriber is in it. `currentVersion` is from a current read
   * that began after the room came into doubt.
   */
  async refresh(currentVersion?: number): Promise<void> {
    const { inDoubt } = this;
    const known = inDoubt ? currentVersion : 0;
    const atLeast = known === undefined ? undefined : Math.max(known, this.#newestHeard.version);
    this.#nextRead = "newestHeard";
    const room = await this.#tools.storage.room(this.name, atLeast);
    if (room) await this.#take(room);
    if (room && inDoubt) this.#statePosition?.noteMissedNews(room.state);
    if (this.#position && !this.inDoubt) this.#joinExpected = false;
  }

  /** The next frame. It takes a view of its own, since it may have waited long for memory. */
  async next(bytesMax: number): Promise<Draft | undefined> {
    const { storage, frames, conf } = this.#tools;
    const atLeast = Math.max(this.#newestHeard.version, this.#statePosition?.versionNeeded ?? 0);
    const room = await storage.room(this.name, atLeast);
    if (!room) throw roomNotFound(this.name);
    if (room.state !== this.#lastRead) await this.#take(room);
    if (this.#destroyNotice === "unsent") return this.#destroyedFrame();
    if (this.#leaveUnsent) return this.#leaveNotice(room);
    if (
      this.#statePosition?.hasMore(room.state) &&
      (this.#stateGoesNext || this.#position?.reached(room.state))
    ) {
      this.#stateGoesNext = false;
      return this.#statePosition.next(room);
    }
    this.#stateGoesNext = true;
    return this.#position?.next(room, frames, conf.page_size_max, bytesMax);
  }

  async #leaveNotice(room: RoomView): Promise<Draft> {
    const { frame } = await this.#tools.stateFrames.of(room, [this.#following.member], room.state.version);
    return {
      reply: frame,
      advance: () => {
        this.#leaveUnsent = false;
      },
    };
  }

  #destroyedFrame(): Draft {
    return {
      reply: Frame.encode(SubscribeResponseSchema, { room: this.name, destroyed: true }),
      advance: () => {
        this.#destroyNotice = "sent";
      },
    };
  }

  async #take(room: RoomView): Promise<void> {
    const { state } = room;
    this.hear(state);
    if (this.#destroyNotice === "sent") {
      this.#destroyNotice = undefined;
      this.#following.destroyed(this.name);
    }
    // A destroy counts as a change of membership.
    if (!this.#destroyNotice && this.#membershipChangesSeen !== state.membershipChanges) {
      const isDestroyed = (): boolean => (this.#position?.incarnation ?? Infinity) < state.incarnation;
      if (!isDestroyed()) this.#position = await this.#following.findPosition(room, this.#position);
      if (isDestroyed()) this.#noteDestroyed();
      else this.#membershipChangesSeen = state.membershipChanges;
      if (this.#following.withState) this.#followMembership(state);
    }
    this.#lastRead = state;
  }

  #noteDestroyed(): void {
    this.#destroyNotice = "unsent";
    this.#position = undefined;
    this.#statePosition = undefined;
    this.#leaveUnsent = false;
  }

  #followMembership(state: RoomState): void {
    if (this.#position) {
      this.#statePosition ??= new StatePosition(this.name, state, this.#tools);
      this.#leaveUnsent = false;
    } else if (this.#statePosition) {
      this.#statePosition = undefined;
      this.#leaveUnsent = true;
    }
  }
}
