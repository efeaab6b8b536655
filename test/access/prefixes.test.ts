import { expect } from "vitest";
import { message } from "../chat/support.js";
import { all, boardClient, brief, chatClient, follow, say } from "../client/support.js";
import { record, stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { SERVICES, startGuarded } from "./support.js";

const GRANTS = { root: ["admin"], team: ["admin", "a-", "c-"] };
const NAMES = ["a-1", "b-1", "b-2", "b-3", "c-1", "d-1"];

test("room lists, the inbox and appends reach only the rooms that a token covers", async ({ scope }) => {
  const { address, tokens } = await startGuarded(scope, "chat-store", GRANTS);
  const [root, team] = Object.values(tokens).map((token) => chatClient(scope, { address, token }));
  const fill = async (room) => {
    await root.openRoom({ room });
    await root.joinRoom({ room, member: "bob" });
    await root.append(say("hello", { room }));
  };
  for (const room of NAMES) await fill(room);

  expect((await all(team.listRooms({ pageSize: 1 }))).map(({ name }) => name)).toEqual(["a-1", "c-1"]);
  expect(await all(team.listRooms({ prefix: "b" }))).toEqual([]);
  const cursors = await all(team.listInbox({ member: "bob", pageSize: 1 }));
  expect(cursors.map(({ room }) => room)).toEqual(["a-1", "c-1"]);
  const conversations = await all(team.listConversations({ member: "bob", pageSize: 1 }));
  expect(conversations.map(({ room }) => room.name)).toEqual(["c-1", "a-1"]);

  const { seen } = follow(team.inbox({ member: "bob" }));
  await expect.poll(() => brief(seen)).toContain("caught_up");
  for (const room of ["b-live", "c-live"]) await fill(room);
  await expect.poll(() => brief(seen)).toContain("message c-live 1");
  expect(brief(seen).sort()).toEqual(["caught_up", "message a-1 1", "message c-1 1", "message c-live 1"]);

  const oneFrame = await Promise.allSettled(["b-1", "a-1"].map((room) => team.append(say("x", { room }))));
  expect(oneFrame).toMatchObject([
    { reason: { reason: "FORBIDDEN", metadata: { token: "team" } } },
    { value: { seq: 2 } },
  ]);
  expect(await root.getRoom({ room: "b-1" })).toMatchObject({ headSeq: 1 });
});

test("badges, filtered conversations, devices and a member's export have only what a token covers", async ({
  scope,
}) => {
  const { address, tokens } = await startGuarded(scope, "chat-store", { ...GRANTS, other: ["read", "b-"] });
  const [root, team, other] = Object.values(tokens).map((token) =>
    stockClient(scope, SERVICES["chat-store"], address, { token }),
  );
  const member = "bob";
  for (const room of NAMES) {
    await root.openRoom({ room, members: [member] });
    for (const sender of [member, "alice"]) await root.append(message(room, "hello", { sender }));
  }
  await team.ack({ room: "a-1", member, device: "phone", deliveredSeq: 1 });
  await other.ack({ room: "b-1", member, device: "laptop", deliveredSeq: 1 });

  for (const [chat, badge] of [
    [team, 2],
    [root, 6],
    [other, 3],
    [team, 2],
  ])
    expect((await chat.getBadges({ members: [member] })).badges).toEqual([{ member, badge, rooms: badge }]);
  for (const unreadOnly of [false, true]) {
    const listed = async (prefix) =>
      (await team.listConversations({ member, prefix, unreadOnly })).conversations.map(
        ({ room }) => room.name,
      );
    expect(await Promise.all(["", "c", "c-1", "b-"].map(listed))).toEqual([
      ["c-1", "a-1"],
      ["c-1"],
      ["c-1"],
      [],
    ]);
  }
  expect((await team.listDevices({ member })).devices).toMatchObject([{ name: "phone" }]);
  const { frames, ended } = record(team.exportMember({ member }));
  expect(await ended).toMatchObject({ code: 0 });
  expect([...new Set(frames.map(({ room }) => room))].sort()).toEqual(["", "a-1", "c-1"]);
  expect(frames.flatMap(({ devices }) => devices)).toMatchObject([{ name: "phone" }]);
});

test("a room's metadata needs a write token, and its budgets and retention an admin's", async ({ scope }) => {
  const { address, tokens } = await startGuarded(scope, "chat-store", { root: ["admin"], app: ["write"] });
  const [root, app] = Object.values(tokens).map((token) => chatClient(scope, { address, token }));
  await expect(app.openRoom({ room: "r", retentionMs: 1 })).rejects.toMatchObject({ reason: "FORBIDDEN" });
  await app.openRoom({ room: "r" });
  await app.updateRoom({ room: "r", metadata: "Title" });

  for (const budget of [{ bytesCliff: 0 }, { msgsCliff: 5 }, { retentionMs: 0 }])
    await expect(app.updateRoom({ room: "r", metadata: "", ...budget })).rejects.toMatchObject({
      reason: "FORBIDDEN",
    });
  expect(await root.updateRoom({ room: "r", msgsCliff: 5 })).toMatchObject({
    msgsCliff: 5,
    metadata: Buffer.from("Title"),
  });
});

test("the session list has only the sessions that a token covers, and the default is no exception", async ({
  scope,
}) => {
  const { address, tokens } = await startGuarded(scope, "board", GRANTS);
  const [root, team] = Object.values(tokens).map((token) => boardClient(scope, { address, token }));
  for (const session of ["", ...NAMES]) await root.post({ session, paneId: "p", text: "hello" });

  expect(await all(team.listSessions({ pageSize: 1 }))).toEqual(["a-1", "c-1"]);
  await expect(team.watch().next()).rejects.toThrow(/^FORBIDDEN: .*"default"/);
});
