import type { Post } from "@postroom/web/protocol/posts";
import { effect, type Signal, untracked, useSignal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { call } from "../state/api.js";
import type { Board } from "../state/board.js";
import { personPaneId } from "../state/person.js";
import { postsAfter } from "../state/posts.js";

export const ANSWERS_MAX = 500;

/** A person's answer or message to an agent. */
export interface Answer {
  readonly post: Post;
  readonly question: Post | undefined;
}

/** The newest answers, newest first. Each new post is looked at once, and an answer outlasts the tab's posts. */
export function useAnswers(board: Board): Signal<readonly Answer[]> {
  const answers = useSignal<readonly Answer[]>([]);
  useEffect(() => follow(board, answers), [board]);
  return answers;
}

function follow(board: Board, answers: Signal<readonly Answer[]>): () => void {
  let [start, head] = [-1, 0];
  const add = (posts: readonly Post[], to: readonly Answer[]): void => {
    const known = new Set(to.map(({ post }) => post.ordinal));
    const added = posts.filter(({ ordinal }) => !known.has(ordinal)).slice(-ANSWERS_MAX);
    answers.value = [...to, ...added.map((post) => ({ post, question: questionOf(board, post) }))]
      .sort((a, b) => b.post.ordinal - a.post.ordinal)
      .slice(0, ANSWERS_MAX);
  };
  const addOlder = async (beforeOrdinal: number, asOf: number): Promise<void> => {
    const request = { session: board.session, beforeOrdinal, filter: { withPaneId: personPaneId() } };
    const page = await call("posts", request).catch(() => undefined);
    if (page && asOf === board.starts.peek()) add(page.items.filter(isAnswer), answers.peek());
  };
  return effect(() => {
    const [posts, starts] = [board.posts.value, board.starts.value];
    untracked(() => {
      const isFresh = starts !== start;
      const found = (isFresh ? posts : postsAfter(posts, head)).filter(isAnswer);
      if (isFresh || found.length > 0) add(found, isFresh ? [] : answers.value);
      if (isFresh && posts[0] && board.older.value === "some") void addOlder(posts[0].ordinal, starts);
      [start, head] = [starts, board.head];
    });
  });
}

function isAnswer({ person, toPaneId, answered, root }: Post): boolean {
  return person && toPaneId !== "" && (answered.length > 0 || root);
}

function questionOf(board: Board, { answered }: Post): Post | undefined {
  if (answered.length === 0) return undefined;
  return board.posts.peek().findLast(({ ordinal }) => answered.includes(ordinal));
}
