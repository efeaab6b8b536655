import type { Agent, BoardPost } from "@postroom/client";
import { numbersOf } from "@postroom/client/agent/quoting";
import type { Pane } from "./pane.js";
import type { ToolCall } from "./time-limits.js";
import type { Lines } from "./tool.js";

export const UNREAD_POSTS_MAX = 20;

/**
 * Marks the inbox read through `shown`, which must be its first posts. It never fails, because the posts must reach
 * the model either way: it gives what to say if it could not.
 */
export async function markShown(
  pane: Pane,
  shown: readonly BoardPost[],
  call: ToolCall,
): Promise<string | undefined> {
  const last = shown.at(-1);
  try {
    if (last) await pane.board.markRead({ ...pane.own, ordinal: last.ordinal }, call);
    return undefined;
  } catch {
    return "The board did not record that you have read this, so it may come again.";
  }
}

/** As `markShown`, and tells an agent that was waiting where it stands now. */
export async function acknowledge(pane: Pane, shown: readonly BoardPost[], call: ToolCall): Promise<Lines> {
  const problem = await markShown(pane, shown, call);
  const before = pane.seen?.agent;
  if (problem || !before || !isWaiting(before)) return [problem];
  const now = (await pane.look(call).catch(() => undefined))?.agent;
  if (!now) return [];
  return [
    before.state === "blocked" &&
      now.state !== "blocked" &&
      `Your question is answered, and your state is ${now.state} again.`,
    now.questionOrdinals.length > 0 && `Still open, of your questions: ${numbersOf(now.questionOrdinals)}.`,
    now.state === "blocked" && "You still show as blocked. If you can go on now, call set_status.",
  ];
}

function isWaiting({ state, questionOrdinals }: Agent): boolean {
  return state === "blocked" || questionOrdinals.length > 0;
}
