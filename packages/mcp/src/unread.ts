import type { BoardPost } from "@postroom/client";
import { isAnswered, STILL_BLOCKED } from "@postroom/client/agent/questions";
import { isRefusal } from "@postroom/shared/refusal";
import type { Pane } from "./pane.js";
import type { Lines, ToolCall } from "./tool.js";

export const UNREAD_POSTS_MAX = 20;

/**
 * Marks the inbox read through `shown`, which must be its first posts, and frees the agent if one of `answers`
 * is what it was blocked on. It never fails, because the posts must reach the model either way.
 */
export async function acknowledge(
  pane: Pane,
  { shown, answers }: { readonly shown: readonly BoardPost[]; readonly answers: readonly BoardPost[] },
  call: ToolCall,
): Promise<Lines> {
  try {
    const state = await unblock(pane, answers, call);
    const last = shown.at(-1);
    if (last) await pane.board.markRead({ ...pane.own, ordinal: last.ordinal }, call);
    return [state];
  } catch {
    return ["The board did not record that you have read this, so it may come again."];
  }
}

/** Frees the agent if one of `posts` answers its question. Gives what to tell an agent that was blocked. */
async function unblock(pane: Pane, posts: readonly BoardPost[], call: ToolCall): Promise<string | undefined> {
  const self = await pane.self(call);
  if (self?.state !== "blocked") return undefined;
  const rootOf = (key: string): Promise<BoardPost | undefined> =>
    pane.board.getThreadRoot({ session: pane.session, key }, call).catch((error) => {
      if (isRefusal(error, "THREAD_NOT_FOUND")) return undefined;
      throw error;
    });
  if (!(await isAnswered(self, posts, rootOf))) return STILL_BLOCKED;
  await pane.setStatus({ state: "working", note: "" }, call);
  return "Your question is answered, and your state is working again.";
}
