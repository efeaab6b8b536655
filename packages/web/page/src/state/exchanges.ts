import type { Post } from "@postroom/web/protocol";
import { signal } from "@preact/signals";
import { isPerson } from "./person.js";

export const QUESTION_KINDS = ["question", "blocked"];
/** Past this many, the oldest answered ones are forgotten, and then the oldest open ones. */
const EXCHANGES_MAX = 1000;

/** An agent's question and the first answer to it, or a person's word to an agent that had asked nothing. */
export interface Exchange {
  readonly paneId: string;
  readonly question?: Post;
  readonly answer?: Post;
}

/** Pairs questions with their answers as posts go by. It outlasts the posts that a tab keeps. */
export class Exchanges {
  /** Oldest first. */
  readonly all = signal<readonly Exchange[]>([]);

  constructor(posts: readonly Post[] = []) {
    this.add(posts);
  }

  /** Takes posts, oldest first, that came after all earlier ones. */
  add(posts: readonly Post[]): void {
    this.all.value = posts.reduce(withPost, this.all.peek());
  }

  /** Takes `posts`, the questions and answers from before all that were added. Later answers are found in `since`. */
  addOlder(posts: readonly Post[], since: readonly Post[]): void {
    const known = new Set(this.all.peek().map(({ question }) => question?.ordinal));
    const older = [...posts, ...since]
      .reduce(withPost, [])
      .filter(({ question }) => question && !known.has(question.ordinal));
    this.all.value = bounded([...older, ...this.all.peek()]);
  }
}

function withPost(before: readonly Exchange[], post: Post): readonly Exchange[] {
  const settles = ({ question, answer }: Exchange): boolean =>
    !answer && !!question && answers(post, question);
  const after = before.some(settles)
    ? before.map((exchange) => (settles(exchange) ? { ...exchange, answer: post } : exchange))
    : before;
  if (!isPerson(post.paneId)) {
    const asks = QUESTION_KINDS.includes(post.kind.toLowerCase());
    return asks ? bounded([...after, { paneId: post.paneId, question: post }]) : after;
  }
  const unasked = after === before && post.toPaneId && post.root && !post.replyTo;
  return unasked ? bounded([...after, { paneId: post.toPaneId, answer: post }]) : after;
}

function answers(post: Post, question: Post): boolean {
  if (post.paneId === question.paneId) return false;
  return (
    post.replyTo === question.ordinal || (question.threadId !== "" && post.threadId === question.threadId)
  );
}

function bounded(exchanges: Exchange[]): Exchange[] {
  while (exchanges.length > EXCHANGES_MAX) {
    const answered = exchanges.findIndex(({ answer }) => answer);
    exchanges.splice(Math.max(answered, 0), 1);
  }
  return exchanges;
}
