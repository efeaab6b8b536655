import type { BoardService } from "@postroom/contracts/board";
import type { Handlers } from "@postroom/server/rpc/handlers";
import { limitReached, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { BoardConf } from "../conf.js";
import type { Claim } from "../model/agents/claims.js";
import { type Command, mustBeStored } from "../model/plan.js";
import { checkPaneId, claimCommand, releaseCommand, statusCommand } from "../session/agent-commands.js";
import { sessionName } from "../session/commands.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Receipt, Session } from "../session/session.js";
import type { Sessions } from "../session/sessions.js";
import { agentsPage, claimsPage } from "./agent-pages.js";
import { answerInbox } from "./inbox.js";
import { needs, read, readFromRecord, synced, writeOne } from "./session-calls.js";
import type { WaitingCalls } from "./waiting-calls.js";
import { ordinalWithin, wireClaim } from "./wire.js";

type AgentRpc = "setStatus" | "listAgents" | "getInbox" | "markRead" | "claim" | "release" | "listClaims";

export function agentHandlers(
  conf: BoardConf,
  sessions: Sessions,
  waits: WaitingCalls,
): Pick<Handlers<typeof BoardService>, AgentRpc> {
  const submit = (session: Session, paneId: string, command: Command): Promise<Receipt> => {
    session.see(paneId);
    return decided(conf, session, command);
  };

  /** As `submit`, for a command that creates the session if there is none. */
  const create = (request: { session: string; paneId: string }, command: Command): Promise<Receipt> =>
    sessions.useToWrite(sessionName(request.session), async (session) => {
      await session.sync();
      return submit(session, request.paneId, command);
    });

  return {
    setStatus: {
      access: needs("write"),
      handle: async (request) => ({ durable: (await create(request, statusCommand(conf, request))).durable }),
    },
    listAgents: {
      access: needs("look"),
      handle: (request, call) =>
        read(sessions, request, call, (session) => agentsPage(conf, session, request)),
    },
    getInbox: {
      access: needs("look"),
      waits: true,
      handle(request, call) {
        checkPaneId(conf, request.paneId);
        return synced(sessions, request, (session) => answerInbox(conf, waits, session, request, call));
      },
    },
    markRead: {
      access: needs("write"),
      handle({ paneId, ...request }) {
        checkPaneId(conf, paneId);
        return synced(sessions, request, async (session) => {
          if (session.problem && request.ordinal > session.durableOrdinal)
            throw storeUnavailable(session.problem);
          const ordinal = ordinalWithin(request.ordinal, session.board.head, "ordinal");
          // A session that has expired or been deleted still has a head, but nothing to mark.
          if (!session.exists && !session.problem) return { readOrdinal: 0n };
          const { agent } = await submit(session, paneId, {
            type: "read",
            paneId,
            ordinal,
            atMs: Date.now(),
          });
          return { readOrdinal: BigInt(agent?.readOrdinal ?? 0) };
        });
      },
    },
    claim: {
      access: needs("write"),
      async handle(request) {
        const { claim } = await create(request, claimCommand(conf, request));
        return { claim: wireClaim(claim as Claim) };
      },
    },
    release: {
      access: needs("write"),
      async handle(request) {
        const command = releaseCommand(conf, request);
        const { claim } = await synced(sessions, request, (session) =>
          submit(session, request.paneId, command),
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

/**
 * Throws a refusal unless the command is accepted. The session must have been synced, since a decision that writes
 * nothing is not checked by compare-and-set.
 */
export async function decided(conf: BoardConf, session: Session, command: Command): Promise<Receipt> {
  const receipt = await writeOne(session, command);
  const { verdict, claim, stored } = receipt;
  if (verdict === "agents-full")
    throw limitReached("agents_max", conf.agents_max, "there is no room for another agent");
  if (verdict === "claims-full")
    throw limitReached("claims_max", conf.claims_max, "there is no room for another claim");
  if (mustBeStored(command) && !stored) throw notStored(receipt, session.problem);
  if (verdict === "held") throw claimHeld(claim as Claim);
  return receipt;
}

function claimHeld({ name, paneId, persona, expiresMs }: Claim): Refusal {
  const detail = `${quote(name)} is held by ${quote(persona)} (pane ${quote(paneId)}) until ${new Date(expiresMs).toISOString()}`;
  return new Refusal("CLAIM_HELD", detail, { name, holder: paneId, persona, expires_ms: expiresMs });
}

function notStored({ changes }: Receipt, problem = "the store failed"): Refusal {
  return changes.length > 0
    ? new Refusal("OUTCOME_UNKNOWN", `the store did not confirm the write, so call again: ${problem}`)
    : new Refusal("STORE_UNAVAILABLE", `the record cannot be written: ${problem}`);
}
