import { setImmediate as nextTurn } from "node:timers/promises";
import { activityOf } from "../../rules/room.js";
import { unlessDamaged } from "../damage.js";
import type { UnreadRoom } from "../storage.js";
import type { Inboxes } from "./inboxes.js";
import type { OpenRooms } from "./open-rooms.js";
import type { ReadMark } from "./read-marks.js";

const ROOMS_PER_TURN = 256;

/** See `ChatStorage.unreadRooms`. It looks at a room that was read only once, until that has a new message. */
export async function unreadRooms(rooms: OpenRooms, inboxes: Inboxes, member: string): Promise<UnreadRoom[]> {
  const unread: UnreadRoom[] = [];
  for (const [at, mark] of (await marksBehind(inboxes, member)).entries()) {
    if (at > 0 && at % ROOMS_PER_TURN === 0) await nextTurn();
    const found = await lookAt(rooms, member, mark).catch(unlessDamaged);
    if (found) unread.push(found);
  }
  return unread;
}

async function marksBehind(inboxes: Inboxes, member: string): Promise<ReadMark[]> {
  const known = inboxes.readMarks.of(member);
  if (!known.whole) {
    const names = await inboxes.names(member, "", Infinity, "");
    if (!inboxes.readMarks.fill(member, known, names))
      return names.map((room) => ({ head: { room, seq: Infinity, moves: 0, markCount: 0 }, seq: 0 }));
  }
  const behind: ReadMark[] = [];
  for (const mark of known.marks.values()) if (mark.head.seq > mark.seq) behind.push(mark);
  return behind;
}

async function lookAt(rooms: OpenRooms, member: string, mark: ReadMark): Promise<UnreadRoom | undefined> {
  const { head } = mark;
  const name = head.room;
  const moves = head.moves;
  const [state, cursor] = (await rooms.stateAndCursor(name, member)) ?? [];
  if (!state || !cursor?.joined) return undefined;
  // A commit that came meanwhile has given a later head.
  if (head.moves === moves) head.seq = state.headSeq;
  mark.seq = cursor.readSeq;
  if (cursor.readSeq >= state.headSeq) return undefined;
  const { version, activityMs } = activityOf(name, state);
  return { name, version, activityMs, cursor };
}
