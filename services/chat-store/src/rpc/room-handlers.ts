import type { Room } from "@postroom/contracts/chat";
import { invalidField, limitReached } from "@postroom/shared/refusal";
import { existingRoom } from "../read/existing-room.js";
import { checkMetadata, checkName } from "../rules/checks.js";
import { JOBS_ROOM } from "../rules/member-jobs.js";
import { type RoomState, roomExists } from "../rules/room.js";
import { unlessDamaged } from "../storage/room-view.js";
import { type Command, open, setClosed, update } from "../write/commands.js";
import { roomAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";
import { listPage, underPrefixes } from "./list-page.js";
import { wireRoom } from "./wire-forms.js";

export function roomHandlers({
  conf,
  storage,
  writer,
  inboxLimit,
}: Context): ChatHandlers<"openRoom" | "getRoom" | "updateRoom" | "closeRoom" | "reopenRoom" | "listRooms"> {
  const change = async (name: string, command: Command<RoomState>): Promise<{ room: Room }> => {
    const { version } = await writer.run(checkName("room", name), command);
    return { room: await roomAfterWrite(storage, conf, name, version) };
  };

  return {
    openRoom: {
      access: inRoom("write"),
      async handle({ room, members: named, metadata }) {
        checkName("room", room);
        if (named.length > conf.open_members_max)
          throw limitReached("open_members_max", conf.open_members_max, `there are ${named.length} members`);
        const members = [...new Set(named)].map((member) => checkName("members", member));
        checkMetadata(metadata.length, conf);
        const command = open(members, metadata);
        if (members.length === 0) return change(room, command);
        // Checked before the inboxes, so that a repeated call gets ROOM_EXISTS even if an inbox has filled since.
        if (await storage.room(room)) throw roomExists(room);
        return inboxLimit.admit(members, room, () => change(room, command));
      },
    },
    updateRoom: {
      access: inRoom("write"),
      handle({ room, metadata, bytesCliff, msgsCliff }, { grant }) {
        if (bytesCliff !== undefined || msgsCliff !== undefined) grant.requireLevel("admin");
        checkMetadata(metadata?.length ?? 0, conf);
        const command = update({
          metadata,
          bytesCliff: budget("bytes_cliff", bytesCliff),
          msgsCliff: budget("msgs_cliff", msgsCliff),
        });
        return change(room, command);
      },
    },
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
              return room && wireRoom(room, conf).catch(unlessDamaged);
            },
            extraBytesOf: ({ metadata }) => metadata.length,
          },
          request,
          conf,
        );
        return { rooms, nextPageToken };
      },
    },
  };
}

function budget(field: string, value: bigint | undefined): number | undefined {
  if (value === undefined) return undefined;
  if (value > Number.MAX_SAFE_INTEGER) throw invalidField(field, `may be at most ${Number.MAX_SAFE_INTEGER}`);
  return Number(value);
}

/** The prefixes of the names that both start with `wanted` and are granted. */
function narrowed(wanted: string, granted: readonly string[]): string[] {
  return granted.some((prefix) => wanted.startsWith(prefix))
    ? [wanted]
    : granted.filter((prefix) => prefix.startsWith(wanted));
}
