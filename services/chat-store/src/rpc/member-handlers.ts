import { limitReached } from "@postroom/shared/refusal";
import { existingRoom, liveRoom } from "../read/existing-room.js";
import { listUnder } from "../read/list-rooms.js";
import { asMemberCursor } from "../read/member-view.js";
import { checkName } from "../rules/checks.js";
import { callerOf, shownTo } from "../rules/membership.js";
import type { Cursor, RoomActivity } from "../rules/room.js";
import { unlessDamaged } from "../storage/damage.js";
import { rereading } from "../storage/outdated-view.js";
import { type WireCursor, wireCursor } from "../wire/forms.js";
import { join, leave, updateMember } from "../write/commands.js";
import { cursorAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom, reading } from "./context.js";
import { listPage } from "./list-page.js";

export function memberHandlers({
  conf,
  storage,
  writer,
  departures,
}: Context): ChatHandlers<"joinRoom" | "leaveRoom" | "updateMember" | "listMembers" | "listInbox"> {
  return {
    joinRoom: {
      access: inRoom("write"),
      async handle({ room, member, fromNow, showHistory }) {
        checkName("room", room);
        checkName("member", member);
        const cursor = await writer.run(room, join({ member, fromNow, showHistory }));
        return { cursor: await cursorAfterWrite(storage, conf, room, cursor) };
      },
    },
    leaveRoom: {
      access: inRoom("write"),
      async handle({ room, member, asMember }) {
        checkName("room", room);
        const caller = callerOf("member", member, asMember);
        await rereading(async () => {
          const view = await existingRoom(storage, room);
          const before = await view.cursor(caller.member);
          if (before?.joined)
            await departures.expect(room, view.state, [caller.member], before.hiddenSeq ?? 0);
        });
        const cursor = await writer.run(room, leave(caller));
        return { cursor: await cursorAfterWrite(storage, conf, room, cursor) };
      },
    },
    updateMember: {
      access: inRoom("write"),
      async handle({ room, member: named, muted, metadata, asMember }) {
        checkName("room", room);
        const { member } = callerOf("member", named, asMember);
        const { member_metadata_bytes_max: limit } = conf;
        if (metadata && metadata.length > limit)
          throw limitReached("member_metadata_bytes_max", limit, `the metadata has ${metadata.length} bytes`);
        const cursor = await writer.run(room, updateMember({ member, muted, metadata }));
        return { cursor: await cursorAfterWrite(storage, conf, room, cursor) };
      },
    },
    listMembers: {
      paged: true,
      access: inRoom("look"),
      handle: reading(async (request) => {
        const room = await existingRoom(storage, checkName("room", request.room));
        const { items: cursors, nextPageToken } = await listPage<Cursor, WireCursor>(
          {
            id: `members\0${room.name}`,
            candidates: (after, limit) => room.cursorsAfter(after, limit),
            nameOf: ({ member }) => member,
            itemOf: async (cursor) =>
              cursor.joined ? wireCursor(room, shownTo(request.asMember, cursor), conf) : undefined,
          },
          request,
          conf,
        );
        await asMemberCursor(room, request.asMember);
        return { cursors, nextPageToken };
      }),
    },
    listInbox: {
      paged: true,
      access: { level: "look", scope: "handler" },
      handle: reading(async (request, { grant }) => {
        const member = checkName("member", request.member);
        const cursorIn = async ({ name, version }: RoomActivity): Promise<WireCursor | undefined> => {
          const room = await liveRoom(storage, name, version);
          const cursor = await room?.cursor(member);
          return room && cursor?.joined ? wireCursor(room, cursor, conf) : undefined;
        };
        const { items: cursors, nextPageToken } = await listPage<RoomActivity, WireCursor>(
          {
            id: `inbox\0${member}`,
            candidates: (after, limit) => listUnder(storage, grant.prefixes, { member, after, limit }),
            nameOf: ({ name }) => name,
            itemOf: (room) => cursorIn(room).catch(unlessDamaged),
          },
          request,
          conf,
        );
        return { cursors, nextPageToken };
      }),
    },
  };
}
