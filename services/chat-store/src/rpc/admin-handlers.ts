import { openUpload } from "@postroom/server/rpc/upload";
import { Export } from "../plane/export.js";
import { importBytes, importRoom } from "../plane/import.js";
import { auditRoom } from "../read/audit.js";
import { RoomWalk } from "../read/walk.js";
import { checkName } from "../rules/checks.js";
import { warnIfFilling } from "../write/budget-warning.js";
import { roomAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";

export function adminHandlers({
  conf,
  host,
  storage,
  inboxLimit,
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
        const state = await importRoom(storage, inboxLimit, limits, checkName("room", name), chunks, call);
        warnIfFilling(host.log, conf, name, undefined, state);
        return { room: await roomAfterWrite(storage, conf, name, state.version) };
      },
    },
  };
}
