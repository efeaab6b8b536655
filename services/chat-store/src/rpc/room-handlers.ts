import type { Room } from "@postroom/contracts/chat";
import { existingRoom } from "../read/walk.js";
import { checkName } from "../rules/checks.js";
import { JOBS_ROOM } from "../rules/member-jobs.js";
import type { RoomState } from "../rules/room.js";
import { type Command, open, setClosed } from "../write/commands.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";
import { listPage, underPrefixes, unlessDamaged } from "./list-page.js";
import { wireRoom } from "./wire-forms.js";

export function roomHandlers({
  conf,
  storage,
  writer,
}: Context): ChatHandlers<"openRoom" | "getRoom" | "closeRoom" | "reopenRoom" | "listRooms"> {
  const change = async (name: string, command: Command<RoomState>): Promise<{ room: Room }> => {
    const { version } = await writer.run(checkName("room", name), command);
    return { room: await wireRoom(await existingRoom(storage, name, version), conf) };
  };

  return {
    openRoom: { access: inRoom("write"), handle: ({ room }) => change(room, open()) },
    closeRoom: { access: inRoom("write"), handle: ({ room }) => change(room, setClosed(true)) },
    reopenRoom: { access: inRoom("write"), handle: ({ room }) => change(room, setClosed(false)) },
    getRoom: {
      access: inRoom("read"),
      async handle({ room }) {
        return { room: await wireRoom(await existingRoom(storage, checkName("room", room)), conf) };
      },
    },
    listRooms: {
      paged: true,
      access: { level: "read", scope: "handler" },
      async handle(request, { grant }) {
        if (request.prefix !== "") checkName("prefix", request.prefix);
        const prefixes = narrowed(request.prefix, grant.prefixes);
        const { items: rooms, nextPageToken } = await listPage<string, Room>(
          {
            id: `rooms\0${request.prefix}`,
            candidates: underPrefixes(prefixes, (prefix, after, limit) =>
              storage.roomNames(prefix, after, limit),
            ),
            nameOf: (name) => name,
            async itemOf(name) {
              if (name === JOBS_ROOM) return undefined;
              const room = await storage.room(name).catch(unlessDamaged);
              return room && wireRoom(room, conf);
            },
          },
          request,
          conf,
        );
        return { rooms, nextPageToken };
      },
    },
  };
}

/** The prefixes of the names that both start with `wanted` and are granted. */
function narrowed(wanted: string, granted: readonly string[]): string[] {
  return granted.some((prefix) => wanted.startsWith(prefix))
    ? [wanted]
    : granted.filter((prefix) => prefix.startsWith(wanted));
}
