import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { checkName } from "./checks.js";
import { type Cursor, emptyCursor } from "./room.js";
import type { RoomState } from "./room-state.js";

export interface Joining {
  readonly member: string;
  readonly fromNow?: boolean;
  readonly showHistory?: boolean;
}

/** Whom a call is for. With `mustBeIn`, it is made for an end user, who may do nothing in a room that it is not in. */
export interface Caller {
  readonly member: string;
  readonly mustBeIn: boolean;
}

/** The caller of a request that has as_member beside a `field` that names a member too. */
export function callerOf(field: string, named: string, asMember: string | undefined): Caller {
  if (asMember === undefined) return { member: checkName(field, named), mustBeIn: false };
  checkName("as_member", asMember);
  if (named !== "" && named !== asMember) throw forbidden(asMember, `act as ${quote(named)}`);
  return { member: asMember, mustBeIn: true };
}

/** Whether the caller may subscribe and ack. */
export function mayRead(caller: Caller, state: RoomState, cursor: Cursor | undefined): boolean {
  return cursor?.joined || !(caller.mustBeIn || state.membersOnly || cursor?.left);
}

/** Whether the caller may append. One who never joined may, as a bot does. */
export function maySend(caller: Caller, cursor: Cursor | undefined): boolean {
  return cursor?.joined || !(caller.mustBeIn || cursor?.left);
}

/** Whether a message, given by its `subjectOf`, is from before the member joined with from_now. */
export function isHidden(subjectSeq: number, cursor: Cursor | undefined): boolean {
  return subjectSeq <= (cursor?.hiddenSeq ?? 0);
}

/** A cursor as a member may see it, who is not told that others have muted. The service itself sees all. */
export function shownTo(viewer: string | undefined, cursor: Cursor): Cursor {
  if (!cursor.muted || viewer === undefined || viewer === cursor.member) return cursor;
  const { muted: _, ...shown } = cursor;
  return shown;
}

/** Whether the cursor counts among the room's members, and not among its guests. */
export function wasLetIn(cursor: Cursor | undefined): boolean {
  return cursor?.joined === true || cursor?.left === true;
}

/** The cursor of someone new to a room. The seqs of an earlier room of its name are behind it. */
export function firstCursor(member: string, { openedSeq }: RoomState): Cursor {
  return { ...emptyCursor(member), deliveredSeq: openedSeq, readSeq: openedSeq, startSeq: openedSeq };
}

/** Gives `before` itself if the join changes nothing. */
export function afterJoin(before: Cursor, { fromNow, showHistory }: Joining, headSeq: number): Cursor {
  if (before.joined && !(showHistory && before.hiddenSeq)) return before;
  const { left: _, hiddenSeq: hiddenBefore, ...marks } = before;
  const startsNow = fromNow && !before.joined;
  // A start at the head is past every device's mark, so none is kept.
  const { devices: _marks, ...unmarked } = marks;
  const start = startsNow
    ? { ...unmarked, deliveredSeq: headSeq, readSeq: headSeq, startSeq: headSeq }
    : marks;
  const hiddenSeq = startsNow ? headSeq : hiddenBefore;
  return { ...start, joined: true, ...(hiddenSeq && !showHistory && { hiddenSeq }) };
}

export function notAMember(room: string, member: string): Refusal {
  const problem = `${quote(member)} is not in the room ${quote(room)}; JoinRoom lets a member in`;
  return new Refusal("NOT_A_MEMBER", problem, { room, member });
}

export function forbidden(member: string, deed: string): Refusal {
  return new Refusal("FORBIDDEN", `the call is made as ${quote(member)}, who may not ${deed}`, { member });
}
