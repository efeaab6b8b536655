import { create } from "@bufbuild/protobuf";
import { CursorSchema, type Room, RoomSchema, type Cursor as WireCursor } from "@postroom/contracts/chat";
import { NO_BADGE, roomBadge } from "../badges/room-badge.js";
import type { ChatConf } from "../conf.js";
import { budgetsOf } from "../rules/checks.js";
import { retentionOf } from "../rules/retention.js";
import type { Cursor } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";

export async function wireRoom(
  room: Pick<RoomView, "name" | "state" | "metadata">,
  conf: ChatConf,
): Promise<Room> {
  const { name, state } = room;
  const budgets = budgetsOf(state, conf);
  return create(RoomSchema, {
    name,
    headSeq: BigInt(state.headSeq),
    bodyBytes: BigInt(state.bodyBytes),
    deletedCount: BigInt(state.deletedCount - state.trimmedDeleted),
    firstSeq: BigInt(state.firstSeq),
    trimmedBytes: BigInt(state.trimmedBytes),
    erasedBytes: BigInt(state.erasedBytes),
    closed: state.closed,
    membersOnly: state.membersOnly,
    createdMs: BigInt(state.createdMs),
    bytesCliff: BigInt(budgets.bytes),
    msgsCliff: BigInt(budgets.msgs),
    retentionMs: BigInt(retentionOf(state, conf)),
    lastMessageMs: BigInt(state.lastMessageMs),
    metadata: await room.metadata(),
  });
}

export async function wireCursor(room: RoomView, cursor: Cursor, conf: ChatConf): Promise<WireCursor> {
  const { member, deliveredSeq, readSeq, joined, left, muted, metadata } = cursor;
  const { firstSeq, headSeq, deletedCount } = room.state;
  const afterSeq = Math.max(readSeq, firstSeq - 1);
  // Both counts begin at once, so that they are of one version.
  const [deleted, { badge, mentionCount }] =
    afterSeq < headSeq && !left
      ? await Promise.all([
          deletedCount > 0 ? room.countDeletedAfter(afterSeq) : 0,
          roomBadge(room, cursor, conf.badge_max),
        ])
      : [0, NO_BADGE];
  return create(CursorSchema, {
    room: room.name,
    member,
    joined,
    muted,
    metadata: Buffer.from(metadata ?? "", "base64"),
    deliveredSeq: BigInt(deliveredSeq),
    readSeq: BigInt(readSeq),
    unread: BigInt(left ? 0 : Math.max(0, headSeq - afterSeq - deleted)),
    badge: BigInt(badge),
    mentionCount: BigInt(mentionCount),
  });
}
