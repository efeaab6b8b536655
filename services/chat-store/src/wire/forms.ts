import { create } from "@bufbuild/protobuf";
import { CursorSchema, type Room, RoomSchema, type Cursor as WireCursor } from "@postroom/contracts/chat";
import type { ChatConf } from "../conf.js";
import { budgetsOf } from "../rules/checks.js";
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
    retentionMs: BigInt(state.retentionMs || conf.retention_ms),
    lastMessageMs: BigInt(state.lastMessageMs),
    metadata: await room.metadata(),
  });
}

export async function wireCursor(
  room: RoomView,
  { member, deliveredSeq, readSeq, joined, left, muted, metadata }: Cursor,
  conf: ChatConf,
): Promise<WireCursor> {
  const { firstSeq, headSeq, deletedCount } = room.state;
  const afterSeq = Math.max(readSeq, firstSeq - 1);
  // Both counts begin at once, so that they are of one version.
  const [deleted, badge] =
    afterSeq < headSeq && !left
      ? await Promise.all([
          deletedCount > 0 ? room.countDeletedAfter(afterSeq) : 0,
          room.badge(member, afterSeq, conf.badge_max),
        ])
      : [0, 0];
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
  });
}
