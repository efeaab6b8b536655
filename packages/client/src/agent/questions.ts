import type { BoardPost } from "../board/types.js";
import { summaryOf } from "./quoting.js";

/** What an agent says of itself. */
export interface Status {
  readonly state: string;
  readonly note: string;
}

type Root = Pick<BoardPost, "paneId" | "kind" | "text">;

const NOTE_CHARS_MAX = 160;
const QUESTION_KIND = /^(question|blocked)$/i;

/** The status of an agent that waits for an answer. Its note is what ties it to the question. */
export function blockedOn(question: string): Status {
  return { state: "blocked", note: summaryOf(question, NOTE_CHARS_MAX) };
}

/** What to tell a blocked agent that has been handed posts, none of them in the thread of its question. */
export const STILL_BLOCKED = "You still show as blocked. If you can go on now, call set_status.";

/** Whether one of others' `posts` is in the thread of the question that the agent is blocked on. */
export async function isAnswered(
  agent: Status & { readonly paneId: string },
  posts: readonly Pick<BoardPost, "threadKey">[],
  rootOf: (key: string) => Promise<Root | undefined>,
): Promise<boolean> {
  if (agent.state !== "blocked") return false;
  const ownKeys = new Set(
    posts.map((post) => post.threadKey).filter((key) => key.startsWith(`${agent.paneId}/`)),
  );
  const asked = summaryOf(agent.note, Infinity).replace(/…$/, "");
  return (await Promise.all([...ownKeys].map(rootOf))).some(
    (root) =>
      root?.paneId === agent.paneId &&
      QUESTION_KIND.test(root.kind) &&
      summaryOf(root.text, Infinity).startsWith(asked),
  );
}
