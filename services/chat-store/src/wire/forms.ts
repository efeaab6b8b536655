import type { Init } from "@postroom/contracts/codec";
import type * as wire from "@postroom/contracts/plain-chat";
import { NO_BADGE, type RoomBadge, roomBadge } from "../badges/room-badge.js";
import type { ChatConf } from "../conf.js";
import { budgetsOf } from "../rules/checks.js";
import { retentionOf } from "../rules/retention.js";
import type { Cursor } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";

export type WireRoom = Omit<wire.Room, "metadata"> & { metadata: Uint8Array };
export type WireCursor = Init<wire.Cursor>;

export async function wireRoom(
  room: Pick<RoomView, "name" | "state" | "metadata">,
  conf: ChatConf,
): Promise<WireRoom> {
  const { name, state } = room;
  const budgets = budgetsOf(state, conf);
  return {
    name,
    headSeq: state.headSeq,
    bodyBytes: state.bodyBytes,
    deletedCount: state.deletedCount - state.trimmedDeleted,
    firstSeq: state.firstSeq,
    trimmedBytes: state.trimmedBytes,
    erasedBytes: state.erasedBytes,
    closed: state.closed,
    membersOnly: state.membersOnly,
    createdMs: state.createdMs,
    bytesCliff: budgets.bytes,
    msgsCliff: budgets.msgs,
    retentionMs: retentionOf(state, conf),
    lastMessageMs: state.lastMessageMs,
    metadata: await room.metadata(),
  };
}

export async function wireCursor(room: RoomView, cursor: Cursor, conf: ChatConf): Promise<WireCursor> {
  const { firstSeq, headSeq, deletedCount } = room.state;
  const afterSeq = Math.max(cursor.readSeq, firstSeq - 1);
  if (afterSeq >= headSeq || cursor.left) return countedCursor(room.name, cursor);
  const counting = roomBadge(room, cursor, conf.badge_max);
  if (deletedCount === 0) return countedCursor(room.name, cursor, headSeq - afterSeq, await counting);
  // Both counts begin at once, so that they are of one version.
  const [badge, deleted] = await Promise.all([counting, room.countDeletedAfter(afterSeq)]);
  return countedCursor(room.name, cursor, Math.max(0, headSeq - afterSeq - deleted), badge);
}

/** A cursor with the counts that are given, or with none. */
export function countedCursor(
  room: string,
  { member, deliveredSeq, readSeq, joined, muted, metadata }: Cursor,
  unread = 0,
  { badge, mentionCount }: RoomBadge = NO_BADGE,
): WireCursor {
  const bytes = metadata ? Buffer.from(metadata, "base64") : undefined;
  return { room, member, deliveredSeq, readSeq, unread, badge, joined, mentionCount, muted, metadata: bytes };
}
