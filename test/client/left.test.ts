import { expect } from "vitest";
import { test } from "../support/test.js";
import { brief, chatClient, follow, proxyTo, say, startWithRoom } from "./support.js";

const BOB = { room: "r", member: "bob" };

async function backlog(events) {
  const seen = [];
  for await (const event of events) {
    if (event.type === "caught_up") return brief(seen);
    seen.push(event);
  }
}

test("each device is told of a leave until its loop has handled that", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  const inbox = (device, options) => chat.inbox({ member: "bob", device }, options);
  await chat.joinRoom(BOB);
  await chat.leaveRoom(BOB);

  for await (const _ of inbox("phone")) break;
  expect(await backlog(inbox("phone", { ack: "manual" }))).toEqual(["left r"]);
  expect(await backlog(inbox("phone"))).toEqual(["left r"]);
  expect(await backlog(inbox("phone"))).toEqual([]);

  expect(await backlog(inbox("laptop", { ack: "manual" }))).toEqual(["left r"]);
  await chat.as("bob").ack({ room: "r", device: "laptop" });
  expect(await backlog(inbox("laptop"))).toEqual([]);
});

test.for(["stays gone", "is opened for others"])(
  "a member can answer the notice of a destroyed room that %s",
  async (fate, { scope }) => {
    const { chat } = await startWithRoom(scope, { allow_erase: true });
    const bob = chat.as("bob");
    await chat.joinRoom(BOB);
    await chat.destroyRoom({ room: "r" });
    if (fate !== "stays gone") await chat.openRoom({ room: "r", members: ["eve"] });
    expect(await backlog(bob.inbox({ device: "phone" }, { ack: "manual" }))).toEqual([
      "destroyed r",
      "left r",
    ]);

    await bob.ack({ room: "r", device: "phone" });

    expect(await backlog(bob.inbox({ device: "phone" }))).toEqual([]);
  },
);

test("a reconnect does not repeat a leave, and a later join and leave are yielded", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  const proxy = await proxyTo(scope, server);
  await chat.openRoom({ room: "other", members: ["bob"] });
  await chat.joinRoom(BOB);
  const { seen } = follow(
    chatClient(scope, { address: proxy.address }).inbox({ member: "bob" }, { ack: "manual" }),
  );
  const after = async (step, count) => {
    await step;
    await expect.poll(() => seen.length).toBeGreaterThanOrEqual(count);
  };

  await after(undefined, 1);
  await after(chat.leaveRoom(BOB), 2);
  proxy.cut().mend();
  await after(chat.append(say("a", { room: "other" })), 3);
  await chat.joinRoom(BOB);
  await after(chat.append(say("b")), 4);
  await after(chat.leaveRoom(BOB), 5);

  expect(brief(seen)).toEqual(["caught_up", "left r", "message other 1", "message r 1", "left r"]);
});

test("an inbox goes on past an ack for a room that is now someone else's", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope, { allow_erase: true });
  const acks = async (code) => server.metric(`postroom_calls_total{rpc="Ack",code="${code}"}`);
  await chat.joinRoom(BOB);
  await chat.append(say("one"));
  await chat.trimRoom({ room: "r", throughSeq: 1 });
  const lost = [];
  const loop = chat.inbox({ member: "bob" }, { onAckLost: (error) => lost.push(error) });
  expect((await loop.next()).value).toMatchObject({ type: "trimmed" });
  await chat.destroyRoom({ room: "r" });
  await chat.openRoom({ room: "r", members: ["eve"] });

  await loop.next();
  await expect.poll(() => acks("PERMISSION_DENIED")).toBe(1);

  await chat.openRoom({ room: "other", members: ["bob"] });
  await chat.append(say("two", { room: "other" }));
  for await (const event of loop) if (event.type === "message") break;
  expect(lost).toEqual([]);
});

test("a subscription ends at a leave, and is not tried again", async ({ scope }) => {
  const retries = [];
  const { chat } = await startWithRoom(scope, {}, { onRetry: (error) => retries.push(error) });
  const { seen, ended } = follow(chat.subscribe(BOB));
  await expect.poll(() => seen.length).toBe(1);

  await chat.leaveRoom(BOB);

  expect(await ended).toMatchObject({ reason: "NOT_A_MEMBER" });
  await expect(chat.subscribe(BOB).next()).rejects.toThrow("NOT_A_MEMBER");
  expect(retries).toEqual([]);
});
