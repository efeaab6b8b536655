import { expect } from "vitest";
import { test } from "../support/test.js";
import { all, chatClient, proxyTo, say, startWithRoom } from "./support.js";

/** A client whose connection is up, and goes through a proxy. */
async function behindProxy(scope) {
  const { server, chat: other } = await startWithRoom(scope);
  const proxy = await proxyTo(scope, server);
  const chat = chatClient(scope, { address: proxy.address });
  await chat.getRoom({ room: "r" });
  return { proxy, chat, other };
}

test("an open that was cut off does not take another caller's room for its own", async ({ scope }) => {
  const { proxy, chat, other } = await behindProxy(scope);
  proxy.beforeRequest = async () => {
    proxy.beforeRequest = undefined;
    await other.openRoom({ room: "deal", members: ["eve"] });
    proxy.cut().mend();
  };

  await expect(chat.openRoom({ room: "deal", members: ["ann"] })).rejects.toThrow("ROOM_EXISTS");

  expect(await all(other.listMembers({ room: "deal" }))).toMatchObject([{ member: "eve" }]);
});

test("an open that lost its answer succeeds, though the room has been written to since", async ({
  scope,
}) => {
  const { proxy, chat, other } = await behindProxy(scope);
  proxy.holdAnswers();
  const opening = chat.openRoom({ room: "deal", members: ["ann"] });
  await expect.poll(() => all(other.listInbox({ member: "ann" }))).toHaveLength(1);
  await other.append(say("hello", { room: "deal", sender: "ann" }));

  proxy.cut().mend();

  expect(await opening).toMatchObject({ name: "deal", headSeq: 1 });
});

test("only a caller's own key makes a second call a repeat", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  const request = { room: "deal", idempotencyKey: "order-7" };

  expect(await chat.openRoom(request)).toEqual(await chat.openRoom(request));
  await expect(chat.openRoom({ room: "deal" })).rejects.toThrow("ROOM_EXISTS");
  await expect(chat.openRoom({ room: "r", idempotencyKey: "" })).rejects.toThrow("ROOM_EXISTS");
});
