import { SubscribeResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import type { Draft } from "@postroom/server/rpc/handlers";
import type { Cursor } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { RecentJoins } from "./recent-joins.js";
import type { Signal } from "./signal.js";
import { bytesOfSignal, type SignalMemory } from "./signal-memory.js";

interface Waiting {
  readonly signals: Signal[];
  /** Some were dropped ahead of these. */
  lost: boolean;
}

/** The subscriber is in a room as of these counters, and may have been out before. */
interface Doubt extends Pick<RoomState, "version" | "membershipChanges"> {
  /** Undefined for a guest, who can come back with no join. */
  readonly member: string | undefined;
}

/** The signals that wait for one subscriber, by room. Past its bound they are all dropped, as they are stale by then. */
export class SignalQueue {
  readonly #memory: SignalMemory;
  readonly #joins: RecentJoins;
  readonly #bytesMax: number;
  readonly #waiting = new Map<string, Waiting>();
  readonly #doubts = new Map<string, Doubt>();
  #bytes = 0;
  /** Signals to any room may have been missed, and the subscriber has yet to be told. */
  missedAny = false;

  constructor(memory: SignalMemory, joins: RecentJoins, bytesMax: number) {
    this.#joins = joins;
    this.#memory = memory;
    this.#bytesMax = bytesMax;
  }

  has(room: string): boolean {
    return this.#waiting.has(room);
  }

  /** The seq of the last message that may go ahead of the room's next signal. */
  dueAfterSeq(room: string): number | undefined {
    return this.#waiting.get(room)?.signals[0]?.headSeq;
  }

  bytesDue(room: string): number {
    return this.#waiting.get(room)?.signals.reduce((sum, { encoded }) => sum + encoded.length, 0) ?? 0;
  }

  add(signal: Signal): void {
    if (this.#bytes + bytesOfSignal(signal) > this.#bytesMax) this.dropAll();
    const waiting = this.#waiting.get(signal.room) ?? { signals: [], lost: false };
    this.#waiting.set(signal.room, waiting);
    waiting.signals.push(signal);
    this.#bytes += bytesOfSignal(signal);
    this.#memory.hold(this, signal);
  }

  dropAll(): void {
    if (this.#bytes === 0) return;
    for (const [room, { signals }] of this.#waiting) {
      this.#release(signals);
      this.#waiting.set(room, { signals: [], lost: true });
    }
  }

  /** The subscriber may have been out before this state, so it gets an earlier signal only if the joins show otherwise. */
  doubtBefore(room: string, { version, membershipChanges }: RoomState, cursor: Cursor | undefined): void {
    this.#doubts.set(room, {
      version,
      membershipChanges,
      member: cursor?.joined ? cursor.member : undefined,
    });
  }

  /** What to wait for before `sift` or `next`, if a signal is in doubt that news of the joins may clear. */
  clearing(room: string): Promise<void> | undefined {
    const doubt = this.#doubts.get(room);
    const isOpen =
      doubt?.member && this.#waiting.get(room)?.signals.some((signal) => this.#isInDoubt(signal));
    return isOpen ? this.#joins.awaitNews(room, doubt.version) : undefined;
  }

  #isInDoubt({ room, version, membershipChanges }: Signal): boolean {
    const doubt = this.#doubts.get(room);
    if (!doubt || membershipChanges >= doubt.membershipChanges) return false;
    return !doubt.member || version < this.#joins.joinedSince(room, doubt.member, doubt.version);
  }

  /** Drops the signals that the subscriber must not get, as it is in or out of the room in `state`. */
  sift(room: string, state: RoomState, isIn: boolean): void {
    const waiting = this.#waiting.get(room);
    if (!waiting) return;
    const { signals } = waiting;
    const isBarred = ({ incarnation, version }: Signal): boolean =>
      incarnation < state.incarnation || (!isIn && version <= state.version);
    const isUnfit = (signal: Signal): boolean =>
      isBarred(signal) || (signal.incarnation === state.incarnation && this.#isInDoubt(signal));
    const unfit = signals.filter(isUnfit);
    const lost = isIn && (waiting.lost || !unfit.every(isBarred));
    if (unfit.length > 0) this.#release(unfit);
    if (!lost && unfit.length === signals.length) this.#waiting.delete(room);
    else this.#waiting.set(room, { signals: signals.filter((signal) => !isUnfit(signal)), lost });
  }

  /** The next frame, for a subscriber that is in the room in `state` and has its messages through `seq`. */
  next(room: string, state: RoomState, seq: number, bytesMax: number): Draft | undefined {
    this.sift(room, state, true);
    const waiting = this.#waiting.get(room);
    if (!waiting) return undefined;
    const due: Uint8Array[] = [];
    let bytes = 0;
    for (const { version, headSeq, encoded } of waiting.signals) {
      bytes += encoded.length;
      if (version > state.version || headSeq > seq || (bytes > bytesMax && due.length > 0)) break;
      due.push(encoded);
    }
    const lost = waiting.lost || this.missedAny;
    if (due.length === 0 && !waiting.lost) return undefined;
    return {
      // SubscribeInbox has the same numbers.
      reply: Frame.encode(SubscribeResponseSchema, { room, signals: due, signalsLost: lost }),
      advance: () => {
        // They may have been dropped while the frame waited for the other rooms of its write.
        if (this.#waiting.get(room) !== waiting) return;
        this.#release(waiting.signals.splice(0, due.length));
        waiting.lost = false;
        if (waiting.signals.length === 0) this.#waiting.delete(room);
      },
    };
  }

  forget(room: string): void {
    const waiting = this.#waiting.get(room);
    if (waiting) this.#release(waiting.signals);
    this.#waiting.delete(room);
    this.#doubts.delete(room);
  }

  #release(signals: readonly Signal[]): void {
    for (const signal of signals) this.#bytes -= bytesOfSignal(signal);
    this.#memory.release(this, signals);
  }
}
