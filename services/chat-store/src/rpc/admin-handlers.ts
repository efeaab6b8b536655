import type { ImportRoomRequest } from "@postroom/contracts/chat";
import { invalidField } from "@postroom/shared/refusal";
import { exportRoom } from "../plane/export.js";
import { importRoom } from "../plane/import.js";
import { auditRoom } from "../read/audit.js";
import { existingRoom, RoomWalk } from "../read/walk.js";
import { checkName } from "../rules/checks.js";
import { warnIfFilling } from "../write/budget-warning.js";
import { type ChatHandlers, type Context, inRoom } from "./context.js";
import { wireRoom } from "./wire-forms.js";

export function adminHandlers({
  conf,
  host,
  storage,
}: Context): ChatHandlers<"auditRoom" | "exportRoom" | "importRoom"> {
  return {
    auditRoom: {
      access: inRoom("admin"),
      async handle({ room }, { signal }) {
        const problems = await auditRoom(storage, conf, checkName("room", room), signal);
        return { ok: problems.length === 0, problems };
      },
    },
    exportRoom: {
      access: inRoom("admin"),
      async handle({ room }, call) {
        const walk = new RoomWalk(
          storage,
          conf,
          await existingRoom(storage, checkName("room", room)),
          call.signal,
        );
        const headSeq = BigInt(walk.state.headSeq);
        const pieces = exportRoom(walk, conf.page_bytes_max);
        for (;;) {
          const { done, value } = await host.sendBudget.admit(() => pieces.next());
          if (done) return;
          await call.send({
            chunk: Buffer.from(value.text, "latin1"),
            exportedSeq: BigInt(value.exportedSeq),
            headSeq,
          });
        }
      },
    },
    importRoom: {
      access: { level: "admin", scope: "handler" },
      async handle(frames, { grant }) {
        const rest = frames[Symbol.asyncIterator]();
        const first = await rest.next();
        const name = first.done ? "" : first.value.room;
        grant.requireName(name);
        const state = await importRoom(storage, conf, checkName("room", name), chunksOf(name, first, rest));
        warnIfFilling(host.log, conf, name, undefined, state);
        return { room: wireRoom(name, state, conf) };
      },
    },
  };
}

async function* chunksOf(
  name: string,
  first: IteratorResult<ImportRoomRequest>,
  rest: AsyncIterator<ImportRoomRequest>,
): AsyncGenerator<Uint8Array> {
  for (let frame = first; !frame.done; frame = await rest.next()) {
    if (frame.value.room !== "" && frame.value.room !== name)
      throw invalidField("room", "changes within the stream");
    yield frame.value.chunk;
  }
}
