import type { Need } from "@postroom/web/protocol/stream";
import { nameOf } from "../state/names.js";
import { visibleName } from "../text/visible.js";

interface Kind {
  readonly tag: string;

  /** Ends a sentence that begins with the agent or the task. */
  readonly says: string;
  readonly advice?: string;
}

const KINDS: Readonly<Record<string, Kind>> = {
  question: { tag: "question", says: "asks" },
  prompt: {
    tag: "at a prompt",
    says: "is at a prompt",
    advice: "Answer it in its terminal. A message cannot reach a prompt.",
  },
  blocked: {
    tag: "blocked",
    says: "is blocked",
    advice: "It stays here until it says that it can go on.",
  },
  silent: {
    tag: "silent",
    says: "is silent",
    advice: "It should be working, and gives no sign. Look at its terminal.",
  },
  died: {
    tag: "died",
    says: "has died",
    advice: "Start it again in its folder to carry on, or give it up with postroom board leave.",
  },
  unread: {
    tag: "not woken",
    says: "has not been woken",
    advice: "Prompt it in its terminal. If agents have woken it too often, your message will do.",
  },
  failed: { tag: "task failed", says: "has failed" },
  cancelled: { tag: "task cancelled", says: "is cancelled" },
  review: { tag: "review", says: "waits for your review" },
};

/** A newer board may list a kind that this page has no words for. */
export function kindOf({ kind, atPrompt }: Need): Kind {
  return KINDS[atPrompt ? "prompt" : kind] ?? { tag: kind, says: "needs you" };
}

/** The task or the agent that waits. */
export function subjectOf({ task, paneId, persona }: Need): string {
  return visibleName(task ? `Task ${task.id}` : nameOf(paneId, persona));
}
