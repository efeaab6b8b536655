import type { Page } from "./common.js";

export interface Post {
  readonly ordinal: number;
  readonly arrivedMs: number;
  readonly paneId: string;
  readonly persona: string;
  readonly kind: string;
  readonly text: string;
  readonly threadId: string;
  readonly root: boolean;
  readonly toPaneId: string;
  readonly toPersona: string;
  readonly toPaneIds: readonly string[];
  readonly replyTo?: number | undefined;
  readonly person: boolean;
  /** The ordinals of the questions that it closed. */
  readonly answered: readonly number[];
  readonly cutBytes: number;
}

export interface PostFilter {
  readonly withPaneId?: string;
  readonly kind?: string;
  readonly threadId?: string;
  readonly search?: string;
}

/** A post by the person at the page. */
export interface Draft {
  readonly session: string;
  readonly paneId: string;
  readonly persona: string;
  readonly text: string;
  /** The same for every attempt at one post. It also names the thread, if the post starts one. */
  readonly key: string;
  readonly threadId?: string;
  readonly replyTo?: number;
  /** `replyTo` is a question, and this closes it and no other. */
  readonly answers?: boolean;
  readonly toPaneId?: string;
  readonly toPersona?: string;
}

export interface PostCalls {
  /** Newest first from `beforeOrdinal`, or else oldest first from `afterOrdinal`. */
  posts(request: {
    session: string;
    beforeOrdinal?: number;
    afterOrdinal?: number;
    filter: PostFilter;
  }): Page<Post>;
  /** The roots that are known, in any order. */
  roots(request: { session: string; threadIds: string[] }): Post[];
  say(request: Draft): { ordinal: number; durable: boolean };
}
