import { createHash } from "node:crypto";
import { invalidField, limitReached } from "@postroom/shared/refusal";
import { existingRoom, liveRoom } from "../read/existing-room.js";
import { listUnder, narrowed } from "../read/list-rooms.js";
import { asMemberCursor } from "../read/member-view.js";
import { checkEraseAllowed, checkMetadata, checkName } from "../rules/checks.js";
import type { RoomActivity } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import { unlessDamaged } from "../storage/damage.js";
import { type WireRoom, wireRoom } from "../wire/forms.js";
import { type Command, open, setClosed, update } from "../write/commands.js";
import { roomAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom, reading } from "./context.js";
import { listPage } from "./list-page.js";

export function roomHandlers({
  conf,
  storage,
  writer,
}: Context): ChatHandlers<"openRoom" | "getRoom" | "updateRoom" | "closeRoom" | "reopenRoom" | "listRooms"> {
  const change = async (name: string, command: Command<RoomState>): Promise<{ room: WireRoom }> => {
    const { version } = await writer.run(checkName("room", name), command);
    return { room: await roomAfterWrite(storage, conf, name, version) };
  };

  return {
    openRoom: {
      access: inRoom("write"),
      async handle({ room, members: named, metadata, idempotencyKey: key, retentionMs: wanted }, { grant }) {
        if (wanted > 0) {
          grant.requireLevel("admin");
          checkEraseAllowed(conf);
        }
        const retentionMs = counter("retention_ms", wanted) ?? 0;
        checkName("room", room);
        if (named.length > conf.open_members_max)
          throw limitReached("open_members_max", conf.open_members_max, `there are ${named.length} members`);
        const members = [...new Set(named)].map((member) => checkName("members", member));
        checkMetadata(metadata.length, conf);
        // Stored keys were hashed with no retention, so one of 0 adds nothing.
        const fields = [...members.toSorted(), ...(retentionMs > 0 ? [retentionMs] : [])];
        const openKey = key === "" ? 0 : hashOf([checkName("idempotency_key", key), ...fields], metadata);
        return change(room, open({ members, metadata, openKey, retentionMs }));
      },
    },
    updateRoom: {
      access: inRoom("write"),
      handle(
        { room, metadata, bytesCliff, msgsCliff, membersOnly, retentionMs, expectedMetadata },
        { grant },
      ) {
        if ((bytesCliff ?? msgsCliff ?? retentionMs) !== undefined) grant.requireLevel("admin");
        if (retentionMs) checkEraseAllowed(conf);
        checkMetadata(metadata?.length ?? 0, conf);
        const command = update({
          metadata,
          expectedMetadata,
          membersOnly,
          retentionMs: counter("retention_ms", retentionMs),
          bytesCliff: counter("bytes_cliff", bytesCliff),
          msgsCliff: counter("msgs_cliff", msgsCliff),
        });
        return change(room, command);
      },
    },
    closeRoom: { access: inRoom("write"), handle: ({ room }) => change(room, setClosed(true)) },
    reopenRoom: { access: inRoom("write"), handle: ({ room }) => change(room, setClosed(false)) },
    getRoom: {
      access: inRoom("look"),
      handle: reading(async ({ room: name, asMember }) => {
        const room = await existingRoom(storage, checkName("room", name));
        // In this order, so that a member who has just left sees nothing newer than its leave.
        const shown = await wireRoom(room, conf);
        await asMemberCursor(room, asMember);
        return { room: shown };
      }),
    },
    listRooms: {
      paged: true,
      access: { level: "look", scope: "handler" },
      handle: reading(async (request, { grant }) => {
        if (request.prefix !== "") checkName("prefix", request.prefix);
        const prefixes = narrowed(request.prefix, grant.prefixes);
        const { items: rooms, nextPageToken } = await listPage<RoomActivity, WireRoom>(
          {
            id: `rooms\0${request.prefix}`,
            candidates: (after, limit) => listUnder(storage, prefixes, { after, limit }),
            nameOf: ({ name }) => name,
            async itemOf({ name, version }) {
              const room = await liveRoom(storage, name, version).catch(unlessDamaged);
              return room && wireRoom(room, conf).catch(unlessDamaged);
            },
            extraBytesOf: ({ metadata }) => metadata.length,
          },
          request,
          conf,
        );
        return { rooms, nextPageToken };
      }),
    },
  };
}

/** 48 bits, which a counter can hold. */
function hashOf(fields: ReadonlyArray<string | number>, metadata: Uint8Array): number {
  return createHash("sha256").update(JSON.stringify(fields)).update(metadata).digest().readUIntBE(0, 6);
}

function counter(field: string, value: number | undefined): number | undefined {
  if (value !== undefined && value > Number.MAX_SAFE_INTEGER)
    throw invalidField(field, `may be at most ${Number.MAX_SAFE_INTEGER}`);
  return value;
}
