import { create } from "@bufbuild/protobuf";
import { CursorSchema, type Room, RoomSchema, type Cursor as WireCursor } from "@postroom/contracts/chat";
import type { ChatConf } from "../conf.js";
import type { Cursor, RoomState } from "../rules/room.js";
import type { RoomView } from "../storage/room-view.js";

export function wireRoom(name: string, state: RoomState, conf: ChatConf): Room {
  return create(RoomSchema, {
    name,
    headSeq: BigInt(state.headSeq),
    bodyBytes: BigInt(state.bodyBytes),
    deletedCount: BigInt(state.deletedCount),
    closed: state.closed,
    createdMs: BigInt(state.createdMs),
    bytesCliff: BigInt(conf.room_bytes_cliff),
    msgsCliff: BigInt(conf.room_msgs_cliff),
  });
}

export async function wireCursor(
  room: RoomView,
  { member, deliveredSeq, readSeq }: Cursor,
): Promise<WireCursor> {
  const { headSeq, deletedCount } = room.state;
  const deleted = deletedCount > 0 && readSeq < headSeq ? await room.countDeletedAfter(readSeq) : 0;
  return create(CursorSchema, {
    room: room.name,
    member,
    deliveredSeq: BigInt(deliveredSeq),
    readSeq: BigInt(readSeq),
    unread: BigInt(Math.max(0, headSeq - readSeq - deleted)),
  });
}
