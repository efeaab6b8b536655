import type { MessageInitShape as Init } from "@bufbuild/protobuf";
import type * as wire from "@postroom/contracts/board";
import type { Handlers } from "@postroom/server/rpc/handlers";
import { compareText } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import { type Claim, nameOf } from "../model/work/claims.js";
import { WorkView } from "../model/work/work-view.js";
import { claimCommand, releaseCommand } from "../session/claim-commands.js";
import type { Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { decidedFor } from "./decisions.js";
import { namedPage } from "./pages.js";
import { needs, readFromRecord, synced, syncedToWrite } from "./session-calls.js";
import { wireClaim } from "./work-wire.js";

export function claimHandlers(
  conf: BoardConf,
  sessions: Sessions,
): Pick<Handlers<typeof wire.BoardService>, "claim" | "release" | "listClaims"> {
  return {
    claim: {
      access: needs("write"),
      handle(request) {
        const command = claimCommand(conf, request);
        return syncedToWrite(sessions, request, async (session) => {
          const { claim } = await decidedFor(conf, session, request.paneId, command);
          return { claim: wireClaim(new WorkView(session.board), claim as Claim) };
        });
      },
    },
    release: {
      access: needs("write"),
      async handle(request) {
        const command = releaseCommand(conf, request);
        const { claim } = await synced(sessions, request, (session) =>
          decidedFor(conf, session, request.paneId, command),
        );
        return { released: claim !== undefined };
      },
    },
    listClaims: {
      access: needs("look"),
      handle: (request, call) =>
        readFromRecord(sessions, request, call, (session) => claimsPage(conf, session, request)),
    },
  };
}

function claimsPage(
  conf: BoardConf,
  session: Session,
  request: wire.ListClaimsRequest,
): Init<typeof wire.ListClaimsResponseSchema> {
  const [view, nowMs] = [new WorkView(session.board), Date.now()];
  const listed = [...view.claims()]
    .filter((claim) => claim.project === (request.project ?? claim.project) && view.isLive(claim, nowMs))
    .filter(({ name, files }) => name !== "" || files.length > 0)
    // Claims may share a name, as in two projects.
    .map((claim) => ({ claim, position: `${nameOf(claim)}\u0000${claim.key}` }))
    .sort((a, b) => compareText(a.position, b.position));
  const { items, nextPageToken } = namedPage(
    conf,
    `claims ${session.name}`,
    request,
    listed,
    ({ claim, position }) => [
      position,
      ...[claim.paneId, claim.persona, claim.project, claim.taskId ?? "", claim.files.join("    ")],
    ],
  );
  return { claims: items.map(({ claim }) => wireClaim(view, claim)), nextPageToken, nowMs: BigInt(nowMs) };
}
