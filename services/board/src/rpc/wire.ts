import type { MessageInitShape } from "@bufbuild/protobuf";
import type { BoardPostSchema, RosterEntrySchema, StatsSchema } from "@postroom/contracts/board";
import { Refusal } from "@postroom/shared/refusal";
import { WIRE_OVERHEAD_BYTES } from "../conf.js";
import { contentBytes, type Post } from "../model/post.js";
import type { Outline } from "../model/posts/outline.js";
import type { Roster } from "../model/roster.js";
import type { Session } from "../session/session.js";

/** An upper bound on the size of the post in a response. */
export function wireBytes(post: Post): number {
  return contentBytes(post) + Buffer.byteLength(post.threadId) + WIRE_OVERHEAD_BYTES;
}

/** As `wireBytes`, for a post that may not be in memory. */
export function outlineWireBytes({ bytes, threadKey }: Outline): number {
  return bytes + Buffer.byteLength(threadKey) + WIRE_OVERHEAD_BYTES;
}

export function wirePost(post: Post, root = post.root): MessageInitShape<typeof BoardPostSchema> {
  const { v, paneId, persona, kind, text, threadId, ts, toPaneId, toPersona } = post;
  const [ordinal, arrivedMs] = [BigInt(post.ordinal), BigInt(post.arrivedMs)];
  return {
    v,
    paneId,
    persona,
    kind,
    text,
    threadId,
    ts,
    toPaneId,
    toPersona,
    replyTo: post.replyTo === undefined ? undefined : BigInt(post.replyTo),
    toPaneIds: [...post.toPaneIds],
    answers: post.answers,
    subagent: post.subagent,
    person: post.person,
    ordinal,
    arrivedMs,
    threadKey: threadId,
    root,
    answered: post.answered?.map(BigInt),
    cutBytes: BigInt(post.cutBytes),
  };
}

export function wireRoster(roster: Roster): MessageInitShape<typeof RosterEntrySchema>[] {
  return roster
    .list()
    .map(({ paneId, persona, ts, lastSeenMs }) => ({ paneId, persona, ts, lastSeenMs: BigInt(lastSeenMs) }));
}

export function wireStats({
  board,
  tallies,
  restored,
  durable,
  storedPosts,
  intakeLost,
}: Session): MessageInitShape<typeof StatsSchema> {
  const { versions, ...counts } = board.posts.view.counts;
  const numbers = {
    ...counts,
    ...tallies,
    storedPosts,
    intakeLost,
    restoredPosts: restored?.posts ?? 0,
    restoredRegistrations: restored?.registrations ?? 0,
    restoreSkipped: restored?.damaged.size ?? 0,
  };
  return { ...bigints(Object.entries(numbers)), versionCounts: bigints([...versions]), durable };
}

/** Checks that an ordinal in a request is not past the newest ordinal. */
export function ordinalWithin(after: bigint, head: number, field = "after_ordinal"): number {
  if (after <= head) return Number(after);
  const metadata = { field, head };
  throw new Refusal("SEQ_OUT_OF_RANGE", `${field} is ${after}, but the newest ordinal is ${head}`, metadata);
}

function bigints(entries: Array<[string | number, number]>): Record<string, bigint> {
  return Object.fromEntries(entries.map(([name, count]) => [name, BigInt(count)]));
}
