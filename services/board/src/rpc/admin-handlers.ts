import type { BoardService, ExportSessionResponseSchema } from "@postroom/contracts/board";
import type { Call, Handlers } from "@postroom/server/rpc/handlers";
import { openUpload } from "@postroom/server/rpc/upload";
import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import { DEFAULT_SESSION, sessionName } from "../session/commands.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { exportBytes, exportLines } from "../transfer/export.js";
import { importBytes, readImport, tooLargeForRecord } from "../transfer/import.js";
import { checkNotDeleted } from "./replaced-session.js";
import { needs, synced } from "./session-calls.js";

const CHUNK_BYTES = 64 * 1024;

export function adminHandlers(
  conf: BoardConf,
  sessions: Sessions,
): Pick<Handlers<typeof BoardService>, "deleteSession" | "exportSession" | "importSession"> {
  return {
    deleteSession: {
      access: needs("admin"),
      handle: async (request) => ({
        deleted: await sessions.use(sessionName(request.session), (session) => session.delete()),
      }),
    },
    exportSession: {
      access: needs("admin"),
      async handle(request, call) {
        await call.hold(exportBytes(conf));
        await synced(sessions, request, (session) => sendExport(conf, session, call));
      },
    },
    importSession: {
      access: { level: "admin", scope: "handler" },
      async handle(frames, call) {
        const upload = await openUpload(frames, "session");
        call.grant.requireName(upload.name || DEFAULT_SESSION);
        const name = sessionName(upload.name);
        await synced(sessions, { session: name }, (session) => {
          if (isThere(session)) throw sessionExists(name);
        });
        await call.hold(importBytes(conf));
        const { entries, head, posts } = await readImport(conf, sessions.valueBytesMax, upload.chunks, call);
        call.signal.throwIfAborted();
        const creation = await sessions.useToWrite(name, (session) => session.create(entries, head));
        if (creation === "exists") throw sessionExists(name);
        if (creation === "too-large") throw tooLargeForRecord(conf);
        return { posts: BigInt(posts) };
      },
    },
  };
}

async function sendExport(
  conf: BoardConf,
  session: Session,
  call: Call<typeof ExportSessionResponseSchema>,
): Promise<void> {
  const { name, deletions } = session;
  if (!isThere(session))
    throw new Refusal("SESSION_NOT_FOUND", `there is no session ${quote(name)}`, { session: name });
  let text = "";
  const sendText = async (): Promise<void> => {
    checkNotDeleted(session, deletions);
    const bytes = Buffer.from(text);
    text = "";
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
      await call.send({ chunk: bytes.subarray(at, at + CHUNK_BYTES) });
      await call.turn("bulk");
    }
  };
  for await (const line of exportLines(conf, session)) {
    if (text.length >= CHUNK_BYTES) await sendText();
    text += line;
  }
  // If another replica has deleted the session, posts may be missing, and the file must not get its end.
  await session.sync();
  if (session.problem) throw storeUnavailable(session.problem);
  await sendText();
}

/** Whether the session exists. While the store is failing, that is not known. */
function isThere({ problem, exists, saved }: Session): boolean {
  if (problem) throw storeUnavailable(problem);
  return exists || !saved;
}

function sessionExists(name: string): Refusal {
  return new Refusal("SESSION_EXISTS", `there is already a session ${quote(name)}`, { session: name });
}
