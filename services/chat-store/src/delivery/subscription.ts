import { setImmediate as nextTurn } from "node:timers/promises";
import type { Frame } from "@postroom/server/rpc/frame";
import { isRefusal, type Refusal } from "@postroom/shared/refusal";
import type { DeliveryTools } from "./delivery-tools.js";
import { type Placement, Track } from "./track.js";

/** Steps that send nothing never wait on the caller, so other calls are let in after this many. */
const QUIET_STEPS_PER_TURN = 64;

export interface Outlet {
  readonly signal: AbortSignal;
  send(frame: Frame): Promise<void>;
}

/**
 * Sends one caller its rooms, a frame from each in turn. A room is watched before it is first read, and
 * any news puts it back in line, so nothing falls between the backlog and the live messages.
 */
export class Subscription {
  readonly #tools: DeliveryTools;
  readonly #outlet: Outlet;
  readonly #tracks = new Map<string, { track: Track; unwatch(): void }>();
  readonly #inLine = new Set<Track>();
  readonly #inBacklog = new Set<Track>();
  readonly #cleanups: Array<() => void> = [];
  #chore: (() => Promise<void>) | undefined;
  #wake: (() => void) | undefined;
  /** Mirrors the outlet's signal, which is too slow to ask at every step. */
  #ended: boolean;

  constructor(tools: DeliveryTools, outlet: Outlet) {
    this.#tools = tools;
    this.#outlet = outlet;
    this.#ended = outlet.signal.aborted;
    outlet.signal.addEventListener("abort", () => {
      this.#ended = true;
      this.#wake?.();
    });
  }

  get roomCount(): number {
    return this.#tracks.size;
  }

  /** The most messages that wait for this caller in any room. */
  get lag(): number {
    let most = 0;
    for (const { track } of this.#tracks.values()) most = Math.max(most, track.lag);
    return most;
  }

  /** Adds a room. It is dropped again once `place` has given a position and then none. */
  follow(room: string, place: Placement): void {
    const followed = this.#tracks.get(room);
    if (followed) {
      followed.track.expectJoin();
      return;
    }
    const track = new Track(room, this.#tools, place);
    const unwatch = this.#tools.hub.rooms.watch(room, (progress) => {
      track.hear(progress);
      this.#enqueue(track);
    });
    this.#tracks.set(room, { track, unwatch });
    this.#inBacklog.add(track);
    this.#enqueue(track);
  }

  /** Has `chore` done before the next frame, in place of any that is still waiting. */
  schedule(chore: () => Promise<void>): void {
    this.#chore = chore;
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
        const [track] = this.#inLine;
        if (this.#chore) {
          const chore = this.#chore;
          this.#chore = undefined;
          await chore();
        } else if (this.#inBacklog.size === 0 && (damage || !announced)) {
          if (damage) throw damage;
          announced = true;
          await this.#outlet.send(caughtUp);
        } else if (track) {
          try {
            const frame = await this.#step(track);
            if (frame) await this.#outlet.send(frame);
            else if (++quietSteps % QUIET_STEPS_PER_TURN === 0) await nextTurn();
          } catch (error) {
            if (!isRefusal(error, "STORE_CORRUPT")) throw error;
            damage = error;
            this.#inBacklog.delete(track);
          }
        } else {
          await new Promise<void>((resolve) => {
            this.#wake = resolve;
          });
        }
      }
    } finally {
      for (const cleanup of this.#cleanups) cleanup();
      for (const { unwatch } of this.#tracks.values()) unwatch();
    }
  }

  async #step(track: Track): Promise<Frame | undefined> {
    this.#inLine.delete(track);
    const frame = await track.step();
    if (track.behind) this.#inLine.add(track);
    if (track.pastBacklog) this.#inBacklog.delete(track);
    if (track.finished) {
      this.#tracks.get(track.name)?.unwatch();
      this.#tracks.delete(track.name);
      this.#inLine.delete(track);
    }
    return frame;
  }

  #enqueue(track: Track): void {
    this.#inLine.add(track);
    this.#wake?.();
  }
}
