import type { Cursor as WireCursor } from "@postroom/contracts/chat";
import { existingRoom } from "../read/existing-room.js";
import { checkName } from "../rules/checks.js";
import type { Cursor } from "../rules/room.js";
import { unlessDamaged } from "../storage/room-view.js";
import { join, leave } from "../write/commands.js";
import { cursorAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";
import { listPage, underPrefixes } from "./list-page.js";
import { wireCursor } from "./wire-forms.js";

export function memberHandlers({
  conf,
  storage,
  writer,
  inboxLimit,
}: Context): ChatHandlers<"joinRoom" | "leaveRoom" | "listMembers" | "listInbox"> {
  return {
    joinRoom: {
      access: inRoom("write"),
      async handle({ room, member, fromNow }) {
        checkName("room", room);
        checkName("member", member);
        await existingRoom(storage, room, 0);
        const cursor = await inboxLimit.admit([member], room, () => writer.run(room, join(member, fromNow)));
        return { cursor: await cursorAfterWrite(storage, conf, room, cursor) };
      },
    },
    leaveRoom: {
      access: inRoom("write"),
      async handle({ room, member }) {
        const cursor = await writer.run(checkName("room", room), leave(checkName("member", member)));
        return { cursor: await cursorAfterWrite(storage, conf, room, cursor) };
      },
    },
    listMembers: {
      paged: true,
      access: inRoom("read"),
      async handle(request) {
        const room = await existingRoom(storage, checkName("room", request.room));
        const { items: cursors, nextPageToken } = await listPage<Cursor, WireCursor>(
          {
            id: `members\0${room.name}`,
            candidates: (after, limit) => room.cursorsAfter(after, limit),
            nameOf: ({ member }) => member,
            itemOf: async (cursor) => (cursor.joined ? wireCursor(room, cursor, conf) : undefined),
          },
          request,
          conf,
        );
        return { cursors, nextPageToken };
      },
    },
    listInbox: {
      paged: true,
      access: { level: "read", scope: "handler" },
      async handle(request, { grant }) {
        const member = checkName("member", request.member);
        const cursorIn = async (name: string): Promise<WireCursor | undefined> => {
          const room = await storage.room(name);
          const cursor = await room?.cursor(member);
          if (room && cursor?.joined) return wireCursor(room, cursor, conf);
          // An entry with no join behind it would hold a place that no leave can free.
          await storage.dropIfStale(member, name);
          return undefined;
        };
        const { items: cursors, nextPageToken } = await listPage<string, WireCursor>(
          {
            id: `inbox\0${member}`,
            candidates: underPrefixes(grant.prefixes, (prefix, after, limit) =>
              storage.inboxNames(member, after, limit, prefix),
            ),
            nameOf: (name) => name,
            itemOf: (name) => cursorIn(name).catch(unlessDamaged),
          },
          request,
          conf,
        );
        return { cursors, nextPageToken };
      },
    },
  };
}
