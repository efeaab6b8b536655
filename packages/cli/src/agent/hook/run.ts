import { dirname, resolve } from "node:path";
import { type Identity, identityOf } from "@postroom/client/agent/identity";
import { isAnswered, STILL_BLOCKED } from "@postroom/client/agent/questions";
import { QUOTE_NOTICE, quoteName, quotePosts } from "@postroom/client/agent/quoting";
import { messageOf } from "@postroom/shared/text";
import { clientOptions } from "../../remote-flags.js";
import { printJson, warn } from "../../terminal/output.js";
import { type HookEvent, readEvent } from "./event.js";
import type { HookFlags } from "./flags.js";
import { type HookAgent, LeanBoard } from "./lean-board.js";
import { outputFor, reachesModel, statusAfter } from "./rules.js";

export { hookFlagsOf } from "./flags.js";

const POSTS_MAX = 20;
const HOUR_MS = 3_600_000;

/** Handles the event on standard input. Whatever happens, the process exits 0 within its time. */
export async function runHook(flags: HookFlags): Promise<never> {
  const giveUp = (problem: unknown): never => {
    warn(`postroom board hook: ${messageOf(problem)}`);
    process.exit(0);
  };
  process.on("uncaughtException", giveUp);
  const leftMs = Math.min(flags.timeout * 1000, HOUR_MS) - performance.now();
  setTimeout(giveUp, leftMs, `not done within ${flags.timeout} s`);
  await handle(flags).catch(giveUp);
  process.exit(0);
}

async function handle(flags: HookFlags): Promise<void> {
  const event = await readEvent(process.stdin);
  const { board, agents } = await LeanBoard.open(clientOptions(flags), flags.session);
  const { paneId, persona } = identityAmong(agents, flags, event);
  const agent = agents.find((known) => known.paneId === paneId);
  const name = persona ?? agent?.persona ?? paneId;
  // Posts that are addressed to a persona reach its inbox only once the board knows the name.
  const before = agent?.persona === name ? agent : (statusAfter(event, agent) ?? agent);
  if (!before) return;
  if (before !== agent) await board.setStatus(paneId, name, before);

  // An unchanged status is not sent, since it could undo a newer one. Asking for the inbox counts as being
  // seen.
  const inbox = await board.getInbox(paneId, reachesModel(event) ? POSTS_MAX : 1);
  const quoted = reachesModel(event) ? quotePosts(inbox.posts, paneId) : [];
  const shown = inbox.posts.slice(0, quoted.length);
  const hasAnswer =
    agent !== undefined && (await isAnswered(agent, shown, (key) => board.getThreadRoot(key)));
  const after = statusAfter(event, agent, { hasPosts: shown.length > 0, isAnswered: hasAnswer }) ?? before;
  if (after.state !== before.state || after.note !== before.note) await board.setStatus(paneId, name, after);
  if (event.name === "SessionEnd") await board.releaseAll(paneId);

  const last = shown.at(-1);
  if (!last) return;
  const context = contextOf(name, quoted, inbox.unread - shown.length);
  await printJson(outputFor(event, after.state === "blocked" ? `${context}\n${STILL_BLOCKED}` : context));
  await board.markRead(paneId, last.ordinal);
}

/**
 * An event's folder moves when the agent changes directory. So a made-up pane is the one that this agent
 * already has in that folder, in one above it or in the hook's own, and only failing that a new one.
 */
function identityAmong(agents: readonly HookAgent[], flags: HookFlags, { cwd = "." }: HookEvent): Identity {
  const folders = [resolve(cwd)];
  for (let folder = resolve(cwd); folder !== dirname(folder); folder = dirname(folder))
    folders.push(dirname(folder));
  for (const folder of [...folders, "."]) {
    const identity = identityOf(flags, folder);
    if (agents.some(({ paneId }) => paneId === identity.paneId)) return identity;
  }
  return identityOf(flags, cwd);
}

function contextOf(name: string, quoted: readonly string[], leftOut: number): string {
  return [
    `Postroom: new posts for you, ${quoteName(name)}, now marked read. ${QUOTE_NOTICE}`,
    ...quoted,
    ...(leftOut > 0 ? [`${leftOut} more left out and still unread: call the postroom inbox tool.`] : []),
    "If one needs an answer, call the postroom reply tool with its number.",
  ].join("\n");
}
