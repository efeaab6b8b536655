import type { RoomState } from "../rules/room-state.js";

/** A signal on its way. The counters are its room's, as they were when the sender was checked. */
export interface Signal extends Pick<RoomState, "incarnation" | "version" | "headSeq" | "membershipChanges"> {
  readonly room: string;
  /** An encoded postroom.chat.v1.Signal. */
  readonly encoded: Uint8Array;
}

/** Hears the signals of all replicas, in one order. Each comes after the news of the commits before it. */
export interface SignalListener {
  readonly isWatching: boolean;
  signalled(signal: Signal): void;
  /** Signals to any room may have been missed. */
  missedSignals(): void;
}

/** Takes signals to the listener of every replica. */
export interface SignalBus {
  /** The signals that are sent now do not reach this replica, though they should. */
  readonly isCutOff: boolean;
  /** Once this resolves, no signal that is sent later can arrive ahead of this one. */
  send(signal: Signal): Promise<void>;
  /** Resolves when the listener has the signals that were sent before a room reached `state`. It never rejects. */
  arrivedBefore(state: RoomState): Promise<void> | undefined;
  close(): Promise<void>;
}
