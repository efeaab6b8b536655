import { setImmediate as nextTurn } from "node:timers/promises";
import type { Frame } from "@postroom/server/rpc/frame";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import { type FindPosition, FollowedRoom } from "./followed-room.js";
import type { SubscriptionTools } from "./subscription-tools.js";

/** A step that sends nothing does not yield to the event loop, so the loop yields after this many. */
const QUIET_STEPS_PER_TURN = 64;

export interface Outlet {
  readonly signal: AbortSignal;
  send(frame: Frame): Promise<void>;
}

/**
 * Sends one caller its rooms, a frame from each in turn. A room is watched before it is first read, and
 * any news marks it as ready to read again, so nothing falls between the backlog and the live messages.
 */
export class Subscription {
  readonly #tools: SubscriptionTools;
  readonly #outlet: Outlet;
  readonly #followed = new Map<string, { room: FollowedRoom; unwatch(): void }>();
  /** The rooms that may have something to send, in the order of their turns. */
  readonly #ready = new Set<FollowedRoom>();
  readonly #inBacklog = new Set<FollowedRoom>();
  readonly #cleanups: Array<() => void> = [];
  #pendingTask: (() => Promise<void>) | undefined;
  #wake: (() => void) | undefined;
  /** A copy of `signal.aborted`, which is too slow to read at every step. */
  #ended: boolean;

  constructor(tools: SubscriptionTools, outlet: Outlet) {
    this.#tools = tools;
    this.#outlet = outlet;
    this.#ended = outlet.signal.aborted;
    outlet.signal.addEventListener("abort", () => {
      this.#ended = true;
      this.#wake?.();
    });
  }

  get roomCount(): number {
    return this.#followed.size;
  }

  /** The most messages that wait for this caller in any room. */
  get lag(): number {
    let most = 0;
    for (const { room } of this.#followed.values()) most = Math.max(most, room.lag);
    return most;
  }

  /** Adds a room. It is dropped again once `findPosition` has given a position and then none. */
  follow(name: string, findPosition: FindPosition): void {
    const known = this.#followed.get(name);
    if (known) {
      known.room.expectJoin();
      return;
    }
    const room = new FollowedRoom(name, this.#tools, findPosition);
    const unwatch = this.#tools.hub.rooms.watch(name, (progress) => {
      room.hear(progress);
      this.#markReady(room);
    });
    this.#followed.set(name, { room, unwatch });
    this.#inBacklog.add(room);
    this.#markReady(room);
  }

  /** Runs `task` before the next frame is sent. It replaces a task that has not started yet. */
  beforeNextFrame(task: () => Promise<void>): void {
    this.#pendingTask = task;
    this.#wake?.();
  }

  onClose(cleanup: () => void): void {
    this.#cleanups.push(cleanup);
  }

  /** Runs until the call ends. A damaged room ends it too, but only after the other rooms' backlogs. */
  async run(caughtUp: Frame): Promise<never> {
    let announced = false;
    let damage: Refusal | undefined;
    try {
      for (let quietSteps = 0; ; ) {
        if (this.#ended) throw this.#outlet.signal.reason;
        const [room] = this.#ready;
        if (this.#pendingTask) {
          const task = this.#pendingTask;
          this.#pendingTask = undefined;
          await task();
        } else if (this.#inBacklog.size === 0 && (damage || !announced)) {
          if (damage) throw damage;
          announced = true;
          await this.#outlet.send(caughtUp);
        } else if (room) {
          try {
            const frame = await this.#step(room);
            if (frame) await this.#outlet.send(frame);
            else if (++quietSteps % QUIET_STEPS_PER_TURN === 0) await nextTurn();
          } catch (error) {
            if (!isRefusal(error, "STORE_CORRUPT")) throw error;
            damage = error;
            this.#inBacklog.delete(room);
          }
        } else {
          await new Promise<void>((resolve) => {
            this.#wake = resolve;
          });
        }
      }
    } finally {
      for (const cleanup of this.#cleanups) cleanup();
      for (const { unwatch } of this.#followed.values()) unwatch();
    }
  }

  async #step(room: FollowedRoom): Promise<Frame | undefined> {
    this.#ready.delete(room);
    const frame = await room.step();
    if (room.hasMore) this.#ready.add(room);
    if (room.phase !== "backlog") this.#inBacklog.delete(room);
    if (room.phase === "left") {
      this.#followed.get(room.name)?.unwatch();
      this.#followed.delete(room.name);
      this.#ready.delete(room);
    }
    return frame;
  }

  #markReady(room: FollowedRoom): void {
    this.#ready.add(room);
    this.#wake?.();
  }
}
