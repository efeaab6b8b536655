import { hash, randomUUID } from "node:crypto";
import { ignoring } from "@postroom/shared/refusal";
import type { BoardPost } from "../board/types.js";
import type { OnBoard } from "./lists.js";
import { type Address, isTheBoard } from "./names.js";

const NAME_CHARS = 12;

/** The fields that make a post the answer to another. */
export interface ReplyFields extends Address {
  readonly threadId: string;
  readonly replyTo: number;
}

/** A new thread id of this pane's. An idempotency key always gives the same one, so a retry keeps its thread. */
export function mintThreadId(paneId: string, idempotencyKey?: string): string {
  return `${paneId}/${hash("sha256", idempotencyKey || randomUUID()).slice(0, NAME_CHARS)}`;
}

/**
 * A reply goes in the thread of `post`, or in a new one if that was standalone, and is addressed to its author.
 * A reply to one's own post goes to whoever that was for, and one to the board's only to the thread.
 */
export function replyFields(post: BoardPost, paneId: string, idempotencyKey?: string): ReplyFields {
  const isOwn = post.paneId === paneId;
  return {
    threadId: post.threadKey || mintThreadId(paneId, idempotencyKey),
    replyTo: post.ordinal,
    toPaneId: isOwn ? post.toPaneId : post.paneId,
    toPersona: isOwn ? post.toPersona : isTheBoard(post) ? "" : post.persona,
    toPaneIds: isOwn ? post.toPaneIds : [],
  };
}

/** The post with this number. Undefined if there is none yet, or it has expired. */
export async function findPost(
  { board, session, call }: OnBoard,
  ordinal: number,
): Promise<BoardPost | undefined> {
  const request = { session, afterOrdinal: Math.max(ordinal - 1, 0), limit: 1 };
  const first = await board.listPosts(request, call).next().catch(ignoring("SEQ_OUT_OF_RANGE"));
  return first?.value?.ordinal === ordinal ? first.value : undefined;
}
