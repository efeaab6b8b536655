import type { DescMessage } from "@bufbuild/protobuf";
import type { Landmark } from "@postroom/contracts/board";
import type { Level } from "@postroom/server/access/grant";
import type { Frame } from "@postroom/server/rpc/frame";
import type { Access, Call, Reply } from "@postroom/server/rpc/handlers";
import type { Command } from "../model/plan.js";
import { DEFAULT_SESSION, sessionName } from "../session/commands.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Receipt, Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { checkLandmark } from "./landmarks.js";

// The ways in which a handler reaches the session that its request names.

export interface Addressed {
  readonly session: string;
  readonly landmark?: Landmark;
}

export function needs(level: Level): Access<Addressed> {
  return { level, scope: ({ session }) => session || DEFAULT_SESSION };
}

/** Runs `work` on a session that has every write acknowledged so far, by any replica. */
export function synced<T>(
  sessions: Sessions,
  request: Addressed,
  work: (session: Session) => T | Promise<T>,
): Promise<T> {
  return sessions.use(sessionName(request.session), async (session) => {
    await session.sync();
    return work(session);
  });
}

/** As `synced`, for work that creates the session if there is none. */
export function syncedToWrite<T>(
  sessions: Sessions,
  request: Addressed,
  work: (session: Session) => Promise<T>,
): Promise<T> {
  return sessions.useToWrite(sessionName(request.session), async (session) => {
    await session.sync();
    return work(session);
  });
}

/** A session whose record could not be read is never shown as if it were empty. */
export function read<Out extends DescMessage>(
  sessions: Sessions,
  request: Addressed,
  call: Call<Out>,
  build: (session: Session) => Reply<NoInfer<Out>> | Promise<Reply<NoInfer<Out>>>,
): Promise<Frame> {
  return synced(sessions, request, (session) => {
    if (session.nothingKnown) throw storeUnavailable(session.problem);
    return call.page(async () => {
      if (request.landmark) await checkLandmark(session, request.landmark);
      return build(session);
    });
  });
}

/** As `read`, for a list that would mislead if it had only what was written live-only. */
export function readFromRecord<Out extends DescMessage>(
  sessions: Sessions,
  request: Addressed,
  call: Call<Out>,
  build: (session: Session) => Reply<NoInfer<Out>> | Promise<Reply<NoInfer<Out>>>,
): Promise<Frame> {
  return read(sessions, request, call, (session) => {
    if (!session.recordRead) throw storeUnavailable(session.problem);
    return build(session);
  });
}

/** Without the record a pane's read mark is unknown, and a conversation would be given a second pane. */
export function checkAgentsKnown(session: Session): void {
  if (!session.recordRead || session.nothingKnown) throw storeUnavailable(session.problem);
}

export async function writeOne(session: Session, command: Command): Promise<Receipt> {
  return (await session.write([command]))[0] as Receipt;
}

export function write(sessions: Sessions, request: Addressed, command: Command): Promise<Receipt> {
  return sessions.useToWrite(sessionName(request.session), (session) => writeOne(session, command));
}
