import type { BoardPost } from "@postroom/client/board/types";
import { z } from "zod";
import { inSession, type Page } from "./common.js";

export type Post = Readonly<BoardPost>;

const ordinal = z.int().nonnegative().optional();
const optionalText = z.string().optional();

const filter = z.object({
  withPaneId: optionalText,
  kind: optionalText,
  threadId: optionalText,
  search: optionalText,
});
export type PostFilter = z.infer<typeof filter>;

export const range = inSession.extend({ beforeOrdinal: ordinal, afterOrdinal: ordinal, filter });

/** A post by the person at the page. */
export const draft = inSession.extend({
  paneId: z.string(),
  persona: z.string(),
  text: z.string().min(1),
  /** The same for every attempt at one post. It also names the thread, if the post starts one. */
  key: z.string().min(1),
  threadId: optionalText,
  replyTo: ordinal,
  /** `replyTo` is a question, and this closes it and no other. */
  answers: z.boolean().optional(),
  toPaneId: optionalText,
  toPersona: optionalText,
});
export type Draft = z.infer<typeof draft>;

export interface PostCalls {
  /** Newest first from `beforeOrdinal`, or else oldest first from `afterOrdinal`. */
  posts(request: z.infer<typeof range>): Page<Post>;
  /** The roots that are known, in any order. */
  roots(request: { session: string; threadIds: string[] }): Post[];
  say(request: Draft): { ordinal: number; durable: boolean };
}
