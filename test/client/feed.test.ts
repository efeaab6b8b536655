import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { all, brief, chatClient, follow, proxyTo, say, startWithRoom } from "./support.js";

const GROUP = { group: "g" };
const lagOf = async (chat) => (await all(chat.listGroups()))[0].lag;
const appendSome = (chat, count) => Promise.all(range(1, count).map((n) => chat.append(say(`${n}`))));

async function backlog(chat) {
  // Until the server has seen the last loop end, that loop still has its share of the rooms.
  await expect.poll(async () => (await all(chat.listGroups()))[0].workers).toBe(0);
  const events = [];
  for await (const event of chat.consume(GROUP)) {
    if (event.type === "caught_up") break;
    events.push(event);
  }
  return events;
}

test("a loop commits an event when it asks for the next, so the one that it failed on comes again", async ({
  scope,
}) => {
  const { chat } = await startWithRoom(scope, { allow_erase: true });
  await appendSome(chat, 4);
  const failing = async () => {
    for await (const { seq } of chat.consume(GROUP)) if (seq === 3) throw new Error("the push failed");
  };
  await expect(failing()).rejects.toThrow("the push failed");
  expect(await backlog(chat)).toMatchObject([
    { type: "message", room: "r", seq: 3, sender: "alice", body: Buffer.from("3") },
    { seq: 4 },
  ]);

  await chat.trimRoom({ room: "r", throughSeq: 1 });
  await chat.deleteMessage({ room: "r", seq: 2 });
  expect(await backlog(chat)).toEqual([
    { type: "trimmed", room: "r", throughSeq: 1 },
    { type: "deleted", room: "r", seq: 2 },
  ]);
  await chat.destroyRoom({ room: "r" });
  expect(await backlog(chat)).toEqual([{ type: "destroyed", room: "r" }]);
});

test("a manual loop moves its group only by its own commits", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  await appendSome(chat, 5);
  const loop = chat.consume(GROUP, { commit: "manual" });
  for await (const { type, seq } of loop) {
    if (seq === 2) expect(await loop.commit()).toEqual({ expired: false });
    if (type === "caught_up") break;
  }
  expect(await lagOf(chat)).toBe(3);
  await expect(chat.consume(GROUP, { commit: "never" }).next()).rejects.toThrow(/^INVALID_FIELD: commit/);
});

test("a loop commits as it goes, carries on after a cut, and ends when its group is deleted", async ({
  scope,
}) => {
  const { chat, server } = await startWithRoom(scope);
  const proxy = await proxyTo(scope, server);
  await appendSome(chat, 1);
  const { seen, ended } = follow(chatClient(scope, { address: proxy.address }).consume(GROUP));
  await expect.poll(() => brief(seen)).toEqual(["message r 1", "caught_up"]);
  await expect.poll(() => lagOf(chat)).toBe(0);
  proxy.cut();
  await appendSome(chat, 1);
  proxy.mend();
  await expect.poll(() => brief(seen)).toEqual(["message r 1", "caught_up", "message r 2"]);
  await chat.deleteGroup(GROUP);
  expect(await ended).toMatchObject({ reason: "GROUP_NOT_FOUND" });
});
