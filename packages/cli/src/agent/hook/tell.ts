// Tells the board of one event, and the model of what waits for it.

import { briefingOf } from "@postroom/client/agent/briefing";
import { isAlive } from "@postroom/client/agent/identity";
import { isTheBoard } from "@postroom/client/agent/names";
import { quoteName, quotePosts, withNotice } from "@postroom/client/agent/quoting";
import type { Agent, BoardPost, ReportResponse } from "@postroom/contracts/plain-board";
import { clientOptions } from "../../remote-flags.js";
import { printJson } from "../../terminal/output.js";
import { denialOf } from "./denial.js";
import { editsOf } from "./edits.js";
import type { HookEvent } from "./event.js";
import { HOOK_SECONDS_MAX, type HookFlags } from "./flags.js";
import { LeanBoard, type Reporter } from "./lean-board.js";
import { happeningOf, markedCall, outputFor, takesPosts } from "./rules.js";

/** Codex passes on this much of a hook's output. Claude Code counts characters, which are never more. */
const OUTPUT_BYTES_MAX = 10_000;
/** Beyond the hook's own time, for its MarkRead to arrive. */
const HOLD_MARGIN_MS = 1000;
const REPLY_LINE = "If one needs an answer, call the postroom reply tool with its number.";

export async function tell(flags: HookFlags, event: HookEvent, reporter: Reporter): Promise<void> {
  const marked = markedCall(event);
  if (marked) return printJson(marked);
  const edits = editsOf(event, reporter);
  const happening = happeningOf(event);
  if (!happening || (edits.length === 0 && isBeforeCodexCommand(event))) return;

  const board = await LeanBoard.open(clientOptions(flags), flags.session);
  if (event.name === "SessionStart") await reportDeaths(board, reporter);
  const holdMs = Math.ceil(Math.min(flags.timeout, HOOK_SECONDS_MAX) * 1000) + HOLD_MARGIN_MS;
  const reported = await board.report(reporter, {
    ...happening,
    edits,
    holdMs: takesPosts(event) ? holdMs : 0,
  });
  const { agent } = reported;
  if (!agent) return;
  // It was killed during this hook, whose report may have come after that of its death. Its posts stay unread.
  if (!isAlive(reporter.process)) return void (await board.report(reporter, { event: "died" }));
  if (reported.obstacles.length > 0) return printJson(denialOf(reported.obstacles));
  // The board did not hear this subagent start.
  const [subagent] = event.runningSubagents ?? [];
  if (event.name === "Stop" && subagent && agent.state === "idle")
    await board.report(reporter, { event: "tool", subagent });
  await handOver(board, event, agent, reported);
}

/** The hook runs then only to look for a patch. A command with none need not wait for the board. */
function isBeforeCodexCommand({ name, program, toolName }: HookEvent): boolean {
  return name === "PreToolUse" && program === "codex" && toolName === "Bash";
}

/** Without this, an agent that is started again would wait for the board to miss the pulses of its dead self. */
export async function reportDeaths(board: LeanBoard, reporter: Reporter): Promise<void> {
  const dead = (await board.listAgents()).filter(
    ({ state, host, process }) => state !== "left" && host === reporter.host && !isAlive(process),
  );
  await Promise.all(
    dead.map(({ paneId, process }) =>
      board.report({ ...reporter, paneId, process, persona: "", conversation: "" }, { event: "died" }),
    ),
  );
}

async function handOver(
  board: LeanBoard,
  event: HookEvent,
  agent: Agent,
  { posts, claims, tasks }: ReportResponse,
): Promise<void> {
  const outputWith = (quoted: readonly string[]): object => {
    const unread = agent.unread - quoted.length;
    const parts = [
      ...(isBriefed ? [briefingOf({ agent: { ...agent, unread }, claims, tasks })] : []),
      ...(quoted.length > 0 ? postLines(agent, posts, quoted, unread) : []),
      ...(posts.slice(0, quoted.length).every(isTheBoard) ? [] : [REPLY_LINE]),
    ];
    return outputFor(event, parts.join("\n"));
  };
  const isBriefed = event.name === "SessionStart" && !event.subagent;
  const quoted = quotePosts(posts, agent.paneId);
  if (quoted.length === 0 && !isBriefed) return;
  // JSON's escapes may double a text, and a program may count them.
  while (quoted.length > 1 && Buffer.byteLength(JSON.stringify(outputWith(quoted))) >= OUTPUT_BYTES_MAX)
    quoted.pop();

  let readOrdinal = 0;
  try {
    await printJson(outputWith(quoted));
    readOrdinal = posts[quoted.length - 1]?.ordinal ?? 0;
  } finally {
    // An ordinal of 0 lets go of the posts unread.
    if (posts.length > 0) await board.markRead(agent.paneId, readOrdinal);
  }
}

function postLines(
  { persona }: Agent,
  posts: readonly BoardPost[],
  quoted: readonly string[],
  leftOut: number,
): string[] {
  return [
    withNotice(`Postroom: new posts for you, ${quoteName(persona)}, now marked read.`, posts, quoted.length),
    ...quoted,
    ...(leftOut > 0 ? [`${leftOut} more left out and still unread: call the postroom inbox tool.`] : []),
  ];
}
