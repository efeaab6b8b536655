import { openUpload } from "@postroom/server/rpc/upload";
import { auditRoom } from "../audit/audit-room.js";
import { RoomWalk } from "../read/walk.js";
import { checkName } from "../rules/checks.js";
import { Export } from "../transfer/export.js";
import { importBytes, importRoom } from "../transfer/import.js";
import { warnIfFilling } from "../write/budget-warning.js";
import { roomAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";

export function adminHandlers({
  conf,
  host,
  storage,
  devices,
}: Context): ChatHandlers<"auditRoom" | "exportRoom" | "importRoom"> {
  return {
    auditRoom: {
      access: inRoom("admin"),
      async handle({ room }, call) {
        const problems = await auditRoom(storage, conf, checkName("room", room), call);
        return { ok: problems.length === 0, problems };
      },
    },
    exportRoom: {
      access: inRoom("admin"),
      async handle({ room }, call) {
        const walk = await RoomWalk.start(storage, conf, checkName("room", room), call);
        const pieces = new Export(walk, conf.page_bytes_max);
        while (!pieces.done) {
          await call.turn("bulk");
          await call.sendNext("bulk", (bytesMax) => pieces.next(bytesMax));
        }
      },
    },
    importRoom: {
      access: { level: "admin", scope: "handler" },
      async handle(frames, call) {
        await call.hold(importBytes(conf));
        const { name, first, chunks } = await openUpload(frames, "room");
        call.grant.requireName(name);
        const limits = first?.pastBudgets
          ? { ...conf, room_bytes_cliff: Infinity, room_msgs_cliff: Infinity }
          : conf;
        const state = await importRoom(storage, devices, limits, checkName("room", name), chunks, call);
        warnIfFilling(host.log, conf, name, undefined, state);
        return { room: await roomAfterWrite(storage, conf, name, state.version) };
      },
    },
  };
}
