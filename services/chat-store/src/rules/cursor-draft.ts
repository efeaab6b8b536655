import { limitReached } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { checkWithinHead, inboxFull, type Limits } from "./checks.js";
import { deliveredTo, withMark } from "./devices.js";
import {
  afterJoin,
  type Caller,
  firstCursor,
  type Joining,
  mayRead,
  notAMember,
  wasLetIn,
} from "./membership.js";
import type { MemberUpdate, Receipt } from "./requests.js";
import type { Cursor } from "./room.js";
import type { NextState, RoomState } from "./room-state.js";

/** The counters of the room that is being drafted. */
export interface Counters {
  /** Refuses if there is no such room. */
  current(): RoomState;
  /** Makes the draft a change. */
  edit(): NextState;
}

/** The part of a `RoomDraft` that decides what becomes of cursors. Each takes the member's stored cursor. */
export class CursorDraft {
  readonly joinedOrLeft: string[] = [];
  readonly changed = new Map<string, Cursor>();
  /** The members among `changed` whose only change is a mute, or its end. */
  readonly mutedOnly = new Set<string>();
  readonly #room: string;
  readonly #counters: Counters;
  readonly #limits: Limits;
  readonly #fullInboxes: ReadonlySet<string> | undefined;

  constructor(
    room: string,
    counters: Counters,
    limits: Limits,
    fullInboxes: ReadonlySet<string> | undefined,
  ) {
    this.#room = room;
    this.#counters = counters;
    this.#limits = limits;
    this.#fullInboxes = fullInboxes;
  }

  ack(receipt: Receipt, stored: Cursor | undefined): { cursor: Cursor; advanced: boolean } {
    const state = this.#counters.current();
    const before = this.#cursor(receipt.member, stored);
    if (!before.left && !mayRead(receipt, state, before)) throw notAMember(this.#room, receipt.member);
    checkWithinHead("delivered_seq", receipt.deliveredSeq, state);
    checkWithinHead("read_seq", receipt.readSeq, state);
    // A receipt may well cross a leave, so that is no error.
    if (before.left) return { cursor: before, advanced: false };
    const readSeq = Math.max(before.readSeq, receipt.readSeq);
    const deliveredSeq = Math.max(before.deliveredSeq, receipt.deliveredSeq, readSeq);
    const { device } = receipt;
    const markBefore = deliveredTo(device, before, this.#room);
    const mark = Math.max(markBefore, receipt.deliveredSeq, receipt.readSeq);
    if (readSeq === before.readSeq && mark === markBefore) return { cursor: before, advanced: false };
    const marked = device ? withMark(before, this.#room, device, mark) : before;
    return { cursor: this.#put({ ...marked, deliveredSeq, readSeq }, stored), advanced: true };
  }

  join(joining: Joining, stored: Cursor | undefined): Cursor {
    const before = this.#cursor(joining.member, stored);
    if (!before.joined) this.#checkInbox(joining.member);
    const after = afterJoin(before, joining, this.#counters.current().headSeq);
    return after === before ? before : this.#put(after, stored);
  }

  leave({ member, mustBeIn }: Caller, stored: Cursor | undefined): Cursor {
    const before = this.#cursor(member, stored);
    if (before.left) return before;
    if (mustBeIn && !before.joined) throw notAMember(this.#room, member);
    return this.#put({ ...before, joined: false, left: true }, stored);
  }

  update({ member, muted, metadata }: MemberUpdate, stored: Cursor | undefined): Cursor {
    const before = this.#cursor(member, stored);
    if (!before.joined) throw notAMember(this.#room, member);
    const { muted: wasMuted = false, metadata: textBefore = "", ...marks } = before;
    const isMuted = muted ?? wasMuted;
    const text = metadata ? Buffer.from(metadata).toString("base64") : textBefore;
    if (isMuted === wasMuted && text === textBefore) return before;
    const onlyMutes = text === textBefore && (!this.changed.has(member) || this.mutedOnly.has(member));
    const after = this.#put(
      { ...marks, ...(isMuted && { muted: true }), ...(text && { metadata: text }) },
      stored,
    );
    if (onlyMutes) this.mutedOnly.add(member);
    return after;
  }

  /** Refuses unless all of these distinct members can join a new room. */
  checkFounders(members: readonly string[]): void {
    this.#checkCount(members.length, "member");
    for (const member of members) this.#checkInbox(member);
  }

  #cursor(member: string, stored: Cursor | undefined): Cursor {
    return this.changed.get(member) ?? stored ?? firstCursor(member, this.#counters.current());
  }

  /** Members and guests are bounded apart, so that no reader can keep a member out. */
  #put(cursor: Cursor, stored: Cursor | undefined): Cursor {
    const { cursorCount, memberCount } = this.#counters.current();
    const before = this.changed.get(cursor.member) ?? stored;
    const isNewMember = wasLetIn(cursor) && !wasLetIn(before);
    if (isNewMember && (cursor.joined || !before)) this.#checkCount(memberCount + 1, "member");
    else if (!before) this.#checkCount(cursorCount - memberCount + 1, "reader who has not joined");
    const joinsOrLeaves = cursor.joined !== (before?.joined ?? false);
    if (joinsOrLeaves) this.joinedOrLeft.push(cursor.member);
    this.changed.set(cursor.member, cursor);
    this.mutedOnly.delete(cursor.member);
    const next = this.#counters.edit();
    if (!before) next.cursorCount++;
    if (isNewMember) next.memberCount++;
    next.leftCount += Number(!!cursor.left) - Number(!!before?.left);
    if (joinsOrLeaves || cursor.left !== before?.left || cursor.hiddenSeq !== before?.hiddenSeq)
      next.membershipChanges++;
    return cursor;
  }

  #checkCount(count: number, what: string): void {
    const { room_members_max: limit } = this.#limits;
    if (count > limit)
      throw limitReached("room_members_max", limit, `the room ${quote(this.#room)} can take no new ${what}`);
  }

  #checkInbox(member: string): void {
    if (this.#fullInboxes?.has(member)) throw inboxFull(member, this.#limits);
  }
}
