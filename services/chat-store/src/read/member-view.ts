import { MessageSchema } from "@postroom/contracts/chat";
import { decode } from "@postroom/contracts/codec";
import { checkName } from "../rules/checks.js";
import { type Caller, isHidden, mayRead, notAMember } from "../rules/membership.js";
import type { Cursor } from "../rules/room.js";
import { OutdatedView } from "../storage/outdated-view.js";
import type { HistoryPage, HistoryRange, RoomView } from "../storage/room-view.js";
import { earlierSubject, unlessHidden } from "../wire/hidden-subjects.js";
import { historyPage } from "./history-page.js";

/** The caller's cursor, if it has one. Refuses one who may not read the room. */
export async function readerCursor(room: RoomView, caller: Caller): Promise<Cursor | undefined> {
  const cursor = await room.cursor(caller.member);
  if (!mayRead(caller, room.state, cursor)) throw notAMember(room.name, caller.member);
  return cursor;
}

/** The cursor of a request's as_member, which must be in the room. Nothing, for a service's own call. */
export async function asMemberCursor(
  room: RoomView,
  asMember: string | undefined,
): Promise<Cursor | undefined> {
  if (asMember === undefined) return undefined;
  return readerCursor(room, { member: checkName("as_member", asMember), mustBeIn: true });
}

/** Refuses if as_member has left since its cursor showed `hiddenSeq`, or has come back to see less. */
export async function checkStillIn(
  room: RoomView,
  asMember: string | undefined,
  hiddenSeq: number,
): Promise<void> {
  const cursor = await asMemberCursor(room, asMember);
  if (isHidden(hiddenSeq + 1, cursor)) throw new OutdatedView(room.name, "joined anew");
}

/** As `historyPage`, for a range past `hiddenSeq`. The edits of and reactions to hidden messages count as deleted. */
export async function visiblePage(
  room: RoomView,
  whole: HistoryRange,
  hiddenSeq: number,
  bytesMax: number,
): Promise<HistoryPage> {
  for (let range = whole; ; ) {
    const page = await historyPage(room, range, bytesMax);
    if (hiddenSeq === 0) return page;
    const messages = range.skipDeleted
      ? page.messages.filter((message) => earlierSubject(message) > hiddenSeq)
      : page.messages.map((message) => unlessHidden(message, hiddenSeq));
    const last = page.messages.at(-1);
    // An empty page would give the caller no seq to go on from.
    if (messages.length > 0 || !page.hasMore || !last) return { messages, hasMore: page.hasMore };
    const seq = decode(MessageSchema, last).seq;
    range = range.newestFirst ? { ...range, last: seq - 1 } : { ...range, first: seq + 1 };
  }
}
