import type { BoardPost } from "@postroom/client";
import type { Directory } from "@postroom/client/agent/directory";
import { numbersOf } from "@postroom/client/agent/quoting";
import { size } from "../terminal/format.js";

const NUMBERS_SHOWN = 5;

/** What a reader must know of a post beside its text: whether it is whole, and what it did to a question. */
export function marksOf(post: BoardPost, directory: Directory): string[] {
  const { ordinal, answered, replyTo = 0, cutBytes } = post;
  return [
    cutBytes > 0 && `[its last ${size(cutBytes)} were cut off]`,
    answered.length > 0 && `[answers ${numbered(answered)}]`,
    answered.length === 0 && directory.isOpen(replyTo) && `[comment on #${replyTo}]`,
    directory.isOpen(ordinal) && "[open]",
  ].filter((mark) => mark !== false);
}

/** The first few of some posts' numbers. */
export function numbered(ordinals: readonly number[]): string {
  return numbersOf(ordinals, NUMBERS_SHOWN);
}
