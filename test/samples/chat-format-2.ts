/** What the chat samples hold since format 2, on both back ends. A released part of it must not change. */

import { createHash } from "node:crypto";
import { expect } from "vitest";
import { all, chatClient } from "../client/support.js";
import { range } from "../support/range.js";

export const ERASING = { allow_erase: true };
const room = "team/design";
const reopened = "team/reopened";
const GROUP = { group: "indexer", prefix: "team/" };
const scatteredKey = (n) => createHash("sha1").update(`${n}`).digest("hex");
const note = (n) => ({ room, kind: 1, sender: "carol", body: `${n}`, idempotencyKey: scatteredKey(n) });

async function backlog(events) {
  const found = [];
  for await (const event of events) {
    if (event.type === "caught_up") break;
    if (event.type === "message") found.push(`${event.room} ${event.seq}`);
  }
  return found;
}

/** Needs the rows in ERASING. */
export async function addFormat2(scope, { address }) {
  const chat = chatClient(scope, { address });
  await chat.openRoom({ room, members: ["carol", "dan"], metadata: Buffer.from("Design") });
  await chat.updateRoom({ room, msgsCliff: 1000 });
  for (const n of range(1, 140)) await chat.append(note(n));
  await chat.append({ room, kind: 1, sender: "carol", body: "edited", replacesSeq: 140 });
  await chat.append({ room, kind: 2, sender: "dan", body: "+1", silent: true });
  await chat.ack({ room, member: "dan", device: "phone", deliveredSeq: 141, readSeq: 130 });
  await chat.eraseMessages({ room, seqs: [135] });
  await chat.trimRoom({ room, throughSeq: 3 });

  await chat.openRoom({ room: reopened });
  await chat.append({ room: reopened, kind: 1, sender: "carol", body: "destroyed" });
  await chat.destroyRoom({ room: reopened });
  await chat.openRoom({ room: reopened });

  await backlog(chat.consume(GROUP));
  await chat.append({ room: reopened, kind: 1, sender: "carol", body: "not consumed" });
  await chat.close();
}

export async function expectFormat2(scope, { address }) {
  const chat = chatClient(scope, { address });
  expect(await all(chat.listConversations({ member: "dan" }))).toMatchObject([
    {
      room: { name: room, metadata: Buffer.from("Design"), msgsCliff: 1000, firstSeq: 4, headSeq: 142 },
      cursor: { unread: 11, badge: 9 },
      lastMessage: { seq: 140 },
    },
  ]);
  const messages = await all(chat.history({ room, afterSeq: 134 }));
  expect(messages.at(0)).toMatchObject({ seq: 135, deleted: true, sender: "" });
  expect(messages.slice(-3)).toMatchObject([{ editedSeq: 141 }, { replacesSeq: 140 }, { silent: true }]);
  for (const n of [4, 70, 139]) expect(await chat.append(note(n))).toMatchObject({ seq: n, duplicate: true });
  expect(await backlog(chat.subscribe({ room, member: "dan", device: "phone" }))).toEqual([`${room} 142`]);
  expect(await backlog(chat.consume(GROUP))).toEqual([`${reopened} 1`]);
  for (const name of [room, reopened]) expect((await chat.auditRoom({ room: name })).problems).toEqual([]);
}
