import { openUpload } from "@postroom/server/rpc/upload";
import { auditRoom } from "../audit/audit-room.js";
import { RoomWalk } from "../read/walk.js";
import { checkName } from "../rules/checks.js";
import { Export } from "../transfer/export.js";
import { exportMarkers } from "../transfer/export-markers.js";
import { importRoom } from "../transfer/import.js";
import { importMarkers } from "../transfer/import-markers.js";
import { warnIfFilling } from "../write/budget-warning.js";
import { roomAfterWrite } from "./after-write.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";

export function adminHandlers(
  context: Context,
): ChatHandlers<"auditRoom" | "exportRoom" | "importRoom" | "exportMarkers" | "importMarkers"> {
  const { conf, host, storage } = context;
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
        const pieces = new Export(walk, conf);
        while (!pieces.done) {
          await pieces.reserve();
          await call.turn("bulk");
          await call.sendNext("bulk", (bytesMax) => pieces.next(bytesMax));
        }
      },
    },
    exportMarkers: {
      access: { level: "admin", scope: "handler" },
      async handle(_, call) {
        call.grant.requireEveryName();
        for await (const marker of exportMarkers(storage, call))
          await call.sendNext("bulk", () => ({ reply: { marker } }));
      },
    },
    importMarkers: {
      access: { level: "admin", scope: "handler" },
      async handle(frames, call) {
        call.grant.requireEveryName();
        await importMarkers(storage, frames, call);
        return {};
      },
    },
    importRoom: {
      access: { level: "admin", scope: "handler" },
      async handle(frames, call) {
        const upload = await openUpload(frames, "room");
        const { name } = upload;
        call.grant.requireName(name);
        checkName("room", name);
        const state = await importRoom(context, upload, call);
        warnIfFilling(host.log, conf, name, undefined, state);
        return { room: await roomAfterWrite(storage, conf, name, state.version) };
      },
    },
  };
}
