import type { Point } from "../storage/change-log.js";
import { slotOf } from "./slots.js";

/** The changes that came to light between two points. */
interface Round {
  /** How many of its rooms have not been sent yet. */
  open: number;
}

/** All the changes to some slots' rooms, up to a point. */
export interface Stretch {
  readonly slots: readonly number[];
  readonly through: Point;
}

export interface PendingRoom {
  readonly name: string;
  /** A view of this version holds the changes that are known. Undefined asks for the room as it is now. */
  version: number | undefined;
  /** The version of the view that was read last. */
  readVersion: number;
  /** A change has come to light since the room was last read. */
  stale: boolean;
  round: Round;
  /**
   * The head in a view that held all of its round's changes, once such a view has been read. It is Infinity while
   * that view is being asked for.
   */
  roundHead: number | undefined;
}

/**
 * The rooms in which a worker may have something to send, in the order of their turns.
 *
 * It also finds out when a floor may rise, even though some room is always pending. New changes gather in the
 * current round. `seal` closes that round at a point, and once its rooms have been sent, so has all up to there.
 */
export class PendingRooms {
  readonly #rooms = new Map<string, PendingRoom>();
  #current: Round = { open: 0 };
  #sealed: { readonly round: Round; stretch: Stretch } | undefined;

  get size(): number {
    return this.#rooms.size;
  }

  get hasSealed(): boolean {
    return this.#sealed !== undefined;
  }

  has(room: PendingRoom): boolean {
    return this.#rooms.get(room.name) === room;
  }

  add(name: string, version: number | undefined): void {
    const room = this.#rooms.get(name);
    if (!room) {
      this.#rooms.set(name, {
        name,
        version,
        readVersion: 0,
        stale: true,
        round: this.#current,
        roundHead: undefined,
      });
      this.#current.open++;
      return;
    }
    room.version =
      version === undefined || room.version === undefined ? undefined : Math.max(version, room.version);
    room.stale = true;
    if (room.round === this.#current) room.roundHead = undefined;
  }

  /** The rooms whose turn is next. Call it just before their views are asked for, and `read` with each. */
  next(count: number): PendingRoom[] {
    const rooms: PendingRoom[] = [];
    for (const room of this.#rooms.values()) {
      room.stale = false;
      room.roundHead ??= Infinity;
      if (rooms.push(room) === count) break;
    }
    return rooms;
  }

  read(room: PendingRoom, view: { readonly version: number; readonly headSeq: number }): void {
    if (room.roundHead === Infinity) room.roundHead = view.headSeq;
    room.readVersion = view.version;
    if (!room.stale) room.version = view.version;
  }

  /** Ends a room's turn. `sentSeq` is how far it has been sent, and `more` says that its view holds more. */
  endTurn(room: PendingRoom, sentSeq: number, more: boolean): void {
    if (!more && !room.stale) this.remove(room);
    if (!this.has(room)) return;
    // Deletions go out ahead of later messages, so a message past the head proves that they were sent too.
    if (room.roundHead !== undefined && (!more || sentSeq > room.roundHead)) {
      room.round.open--;
      room.round = this.#current;
      room.round.open++;
      room.roundHead = undefined;
    }
    this.#rooms.delete(room.name);
    this.#rooms.set(room.name, room);
  }

  remove(room: PendingRoom): void {
    if (!this.has(room)) return;
    this.#rooms.delete(room.name);
    room.round.open--;
  }

  /** Drops the rooms of all other slots. */
  keepOnly(slots: ReadonlySet<number>): void {
    for (const room of this.#rooms.values()) if (!slots.has(slotOf(room.name))) this.remove(room);
    if (!this.#sealed) return;
    const { stretch } = this.#sealed;
    this.#sealed.stretch = { ...stretch, slots: stretch.slots.filter((slot) => slots.has(slot)) };
  }

  /** Every change in the stretch must have been added. One round is sealed at a time. */
  seal(stretch: Stretch): void {
    this.#sealed = { round: this.#current, stretch };
    this.#current = { open: 0 };
  }

  /** The sealed round's stretch, once all of it has been sent. The next round can then be sealed. */
  takeSent(): Stretch | undefined {
    if (this.#sealed?.round.open !== 0) return undefined;
    const { stretch } = this.#sealed;
    this.#sealed = undefined;
    return stretch;
  }
}
