/** A room with all that a copy could lose of threads, reactions, mentions and settings, and how it reads. */

import { expect } from "vitest";
import { appendAll, eraseMember, message } from "../chat/support.js";
import { range } from "../support/range.js";

export const RETENTION_MS = 86_400_000;

/** Needs allow_erase. Seqs 1 to 10 are plain, and a trim takes the first two. */
export async function addConversation(chat, room) {
  await chat.openRoom({ room, members: ["alice", "bob", "ca rol%", "mallory"] });
  await chat.updateRoom({ room, retentionMs: RETENTION_MS });
  await chat.updateMember({ room, member: "bob", muted: true, metadata: Buffer.alloc(1024, "role") });
  await chat.updateMember({ room, member: "ca rol%", muted: true });
  const targets = range(1, 10);
  const reactions = ["bob", "ca rol%", "mallory"].flatMap((sender) =>
    targets.map((reactsToSeq) => message(room, sender === "bob" ? "👍" : "\0", { sender, reactsToSeq })),
  );
  const mentions = ["mallory", "ca rol%", "bob"];
  await appendAll(chat, [
    ...targets.map((seq) => message(room, `${seq}`)),
    ...reactions,
    ...targets.map((parentSeq) => message(room, "reply", { parentSeq, mentions, silent: parentSeq > 7 })),
    message(room, "edit", { replacesSeq: 43, mentions: ["bob"] }),
    message(room, "+", { reactsToSeq: 43 }),
  ]);
  for (const seq of [4, 15, 46]) await chat.deleteMessage({ room, seq });
  await chat.append(reactions[4]);
  await chat.eraseMessages({ room, seqs: [7, 18, 49] });
  await eraseMember(chat, { member: "mallory" });
  await chat.trimRoom({ room, throughSeq: 2 });
  await chat.leaveRoom({ room, member: "ca rol%" });
}

export async function conversationOf(chat, room) {
  expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  const pageOf = async (more) => (await chat.fetch({ room, asMember: "bob", ...more })).messages;
  const { room: _, ...cursor } = (await chat.joinRoom({ room, member: "bob" })).cursor;
  const found = {
    cursor,
    log: await pageOf({ limit: 100 }),
    timeline: await pageOf({ timeline: true }),
    threads: await Promise.all(range(1, 10).map((parentSeq) => pageOf({ parentSeq }))),
  };
  expect(found.cursor).toMatchObject({ muted: true, metadata: Buffer.alloc(1024, "role"), mentionCount: 8 });
  expect(found.timeline[2]).toMatchObject({
    seq: 5,
    replyCount: 1,
    reactions: [{ count: 1 }, { count: 1, ownSeq: 53 }],
  });
  expect(found.threads[0]).toMatchObject([{ seq: 41, mentions: ["ca rol%", "bob"] }]);
  return found;
}
