import { limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { type Content, checkBudget, checkWithinHead, type Limits } from "./checks.js";
import { type Device, deliveredTo, withMark } from "./devices.js";
import { isErased, newRoom } from "./erasure.js";
import {
  type ChangeDetails,
  type ChatMessage,
  type Cursor,
  emptyCursor,
  emptyRoom,
  type RoomChange,
  type RoomState,
  roomExists,
  roomNotFound,
  scopedKey,
  type Tombstone,
} from "./room.js";

export interface Append extends Content {
  readonly expectedHead: number | undefined;
}

export interface Appended {
  readonly seq: number;
  readonly epochMs: number;
  readonly duplicate: boolean;
}

/** The message that first used an append's key. */
export interface FirstUse {
  readonly seq: number;
  readonly epochMs: number;
  readonly sameContent: boolean;
}

export interface Receipt {
  readonly member: string;
  readonly device?: Device | undefined;
  readonly deliveredSeq: number;
  readonly readSeq: number;
}

type Mutable<T> = { -readonly [Field in keyof T]: T[Field] };

/** An erased message has nothing to compare, so any repeat of its key counts as a retry. */
export function firstUse(first: ChatMessage, repeat: Content): FirstUse {
  const sameContent =
    isErased(first) || (first.kind === repeat.kind && Buffer.compare(first.body, repeat.body) === 0);
  return { seq: first.seq, epochMs: first.epochMs, sameContent };
}

/**
 * The rules of a room. Commands are decided one after another, each seeing those before it, and add up
 * to one change. What a command needs from the store is passed in. One that throws has changed nothing.
 */
export class RoomDraft {
  readonly #room: string;
  readonly #nowMs: number;
  readonly #limits: Limits;
  readonly #base: RoomState | undefined;
  /** The next version's counters, from the first command that changes anything. */
  #next: Mutable<RoomState> | undefined;
  readonly #messages: ChatMessage[] = [];
  readonly #tombstones: Tombstone[] = [];
  readonly #joinedOrLeft: string[] = [];
  #details: ChangeDetails | undefined;
  #adopted: RoomChange | undefined;
  #byKey: Map<string, ChatMessage> | undefined;
  #cursors: Map<string, Cursor> | undefined;

  constructor(room: string, base: RoomState | undefined, nowMs: number, limits: Limits) {
    this.#room = room;
    this.#nowMs = nowMs;
    this.#limits = limits;
    this.#base = base;
  }

  /** What must be committed before any of the answers is given, if anything. */
  change(): RoomChange | undefined {
    if (!this.#next) return this.#adopted;
    return {
      room: this.#room,
      state: this.#next,
      messages: this.#messages,
      cursors: this.#cursors ? [...this.#cursors.values()] : [],
      tombstones: this.#tombstones,
      joinedOrLeft: this.#joinedOrLeft,
      details: this.#details,
    };
  }

  get incarnation(): number {
    return this.#base?.incarnation ?? 0;
  }

  /** Takes a change that was decided outside the draft. The draft must get no other command. */
  adopt(change: RoomChange): void {
    this.#adopted = change;
  }

  open(): RoomState {
    if (this.#next || (this.#base && !this.#base.destroyed)) throw roomExists(this.#room);
    this.#next = successor(newRoom(this.#nowMs, this.#base));
    return { ...this.#next };
  }

  setClosed(closed: boolean): RoomState {
    if (this.#existing().closed !== closed) this.#edit().closed = closed;
    return { ...this.#existing() };
  }

  append(append: Append, stored: FirstUse | undefined): Appended {
    const room = this.#room;
    const state = this.#existing();
    const { kind, sender, body, key, expectedHead } = append;
    const drafted = this.#draftedWithKeyOf(append);
    const first = drafted ? firstUse(drafted, append) : stored;
    if (first) {
      const { seq, epochMs } = first;
      if (first.sameContent) return { seq, epochMs, duplicate: true };
      const problem = `the key ${quote(key)} stored seq ${seq} with another kind or body`;
      throw new Refusal("KEY_REUSED", problem, { room, seq });
    }
    if (state.closed) throw new Refusal("ROOM_CLOSED", `the room ${quote(room)} is closed`, { room });
    if (expectedHead !== undefined && expectedHead !== state.headSeq) {
      const problem = `expected_head is ${expectedHead}, but the head is ${state.headSeq}`;
      throw new Refusal("CHAT_RETRY", problem, { room, head: state.headSeq });
    }
    checkBudget(room, state, body.length, this.#limits);

    const seq = state.headSeq + 1;
    const epochMs = Math.max(this.#nowMs, state.headEpochMs);
    this.#messages.push({ seq, epochMs, kind, sender, body, key });
    const next = this.#edit();
    next.headSeq = seq;
    next.headEpochMs = epochMs;
    next.bodyBytes += body.length;
    return { seq, epochMs, duplicate: false };
  }

  ack(receipt: Receipt, stored: Cursor | undefined): { cursor: Cursor; advanced: boolean } {
    const state = this.#existing();
    checkWithinHead("delivered_seq", receipt.deliveredSeq, state);
    checkWithinHead("read_seq", receipt.readSeq, state);
    const before = this.#cursor(receipt.member, stored);
    const readSeq = Math.max(before.readSeq, receipt.readSeq);
    const deliveredSeq = Math.max(before.deliveredSeq, receipt.deliveredSeq, readSeq);
    const { device } = receipt;
    const markBefore = deliveredTo(device, before, this.#room);
    const mark = Math.max(markBefore, receipt.deliveredSeq, receipt.readSeq);
    if (readSeq === before.readSeq && mark === markBefore) return { cursor: before, advanced: false };
    const marked = device ? withMark(before, this.#room, device, mark) : before;
    return { cursor: this.#put({ ...marked, deliveredSeq, readSeq }, stored), advanced: true };
  }

  join(member: string, fromNow: boolean, stored: Cursor | undefined): Cursor {
    const { headSeq } = this.#existing();
    const before = this.#cursor(member, stored);
    if (before.joined) return before;
    // A start at the head is past every device's mark, so none is kept.
    const start = fromNow ? { member, deliveredSeq: headSeq, readSeq: headSeq, startSeq: headSeq } : before;
    return this.#put({ ...start, joined: true }, stored);
  }

  leave(member: string, stored: Cursor | undefined): Cursor {
    this.#existing();
    const before = this.#cursor(member, stored);
    return before.joined ? this.#put({ ...before, joined: false }, stored) : before;
  }

  delete(seq: number, storedAsDeleted: boolean): { alreadyDeleted: boolean } {
    const state = this.#existing();
    checkWithinHead("seq", seq, state);
    if (seq < state.firstSeq) return { alreadyDeleted: true };
    if (storedAsDeleted || this.#tombstones.some((made) => made.seq === seq)) return { alreadyDeleted: true };
    this.#tombstones.push({ seq, headSeq: state.headSeq, index: state.deletedCount });
    this.#edit().deletedCount++;
    return { alreadyDeleted: false };
  }

  #existing(): RoomState {
    const state = this.#next ?? this.#base;
    if (!state || state.destroyed) throw roomNotFound(this.#room);
    return state;
  }

  #edit(): Mutable<RoomState> {
    this.#next ??= successor(this.#existing());
    return this.#next;
  }

  /**
   * Finds an earlier append of this draft with the same key. Most drafts have one append, so the index is
   * built late.
   */
  #draftedWithKeyOf(append: Append): ChatMessage | undefined {
    const previous = this.#messages.at(-1);
    if (previous?.key) {
      this.#byKey ??= new Map();
      this.#byKey.set(scopedKey(previous), previous);
    }
    return append.key === "" ? undefined : this.#byKey?.get(scopedKey(append));
  }

  #cursor(member: string, stored: Cursor | undefined): Cursor {
    return this.#cursors?.get(member) ?? stored ?? emptyCursor(member);
  }

  #put(cursor: Cursor, stored: Cursor | undefined): Cursor {
    const state = this.#existing();
    const before = this.#cursors?.get(cursor.member) ?? stored;
    const { room_members_max: limit } = this.#limits;
    if (!before && state.cursorCount >= limit) {
      throw limitReached("room_members_max", limit, `the room ${quote(this.#room)} can take no new member`);
    }
    const joinsOrLeaves = cursor.joined !== (before?.joined ?? false);
    if (joinsOrLeaves) this.#joinedOrLeft.push(cursor.member);
    this.#cursors ??= new Map();
    this.#cursors.set(cursor.member, cursor);
    const next = this.#edit();
    if (!before) next.cursorCount++;
    if (joinsOrLeaves) next.membershipChanges++;
    return cursor;
  }
}

/** Not a spread, which gives each copy of a copy a new and slower shape. This runs for every commit. */
function successor(state: RoomState): Mutable<RoomState> {
  const next: Mutable<RoomState> = Object.assign(emptyRoom(0), state);
  next.version++;
  return next;
}
