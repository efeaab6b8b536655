import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { all, brief, chatClient, follow, proxyTo, say, startWithRoom } from "./support.js";

const bob = { room: "r", member: "bob" };
const delivered = async (chat) => (await chat.ack(bob)).cursor.deliveredSeq;

test("a loop acks what it has finished with, and not the message that it failed on", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  for (const n of range(1, 4)) await chat.append(say(`m${n}`));
  const failing = async () => {
    for await (const { seq } of chat.subscribe(bob)) if (seq === 3) throw new Error("handler failed");
  };

  await expect(failing()).rejects.toThrow("handler failed");
  expect(await delivered(chat)).toBe(2);

  const { seen } = follow(chat.subscribe(bob));
  await expect.poll(() => delivered(chat)).toBe(4);
  expect(brief(seen)).toEqual(["message r 3", "message r 4", "caught_up"]);
  expect(seen[0]).toEqual({
    type: "message",
    silent: false,
    parentSeq: 0,
    reactsToSeq: 0,
    mentions: [],
    replacesSeq: 0,
    ...say(Buffer.from("m3")),
    seq: 3,
    epochMs: expect.any(Number),
  });
});

test("closing the client from inside a loop sends its acks and ends it quietly", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  for (const n of range(1, 3)) await chat.append(say(`m${n}`));
  const reader = chatClient(scope, { address: server.address });
  const seqs = [];

  for await (const { seq } of reader.subscribe(bob)) {
    seqs.push(seq);
    if (seq === 2) await reader.close();
  }

  expect(seqs).toEqual([1, 2]);
  expect(await delivered(chat)).toBe(1);
});

test("a loop yields nothing more while the closing client sends its last acks", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  await Promise.all(range(1, 50).map((n) => chat.append(say(`m${n}`))));
  const reader = chatClient(scope, { address: server.address });
  const seqs = [];

  for await (const { seq } of reader.subscribe(bob)) {
    seqs.push(seq);
    if (seq === 3) void reader.close();
  }

  expect(seqs).toEqual([1, 2, 3]);
  expect(await delivered(chat)).toBe(2);
});

test.for(["subscribe", "inbox"])(
  "%s with manual acks repeats nothing over breaks, and tells of each deletion once",
  async (method, { scope }) => {
    const { server, chat } = await startWithRoom(scope);
    const proxy = await proxyTo(scope, server);
    const reader = chatClient(scope, { address: proxy.address });
    await chat.joinRoom(bob);
    for (const n of range(1, 3)) await chat.append(say(`m${n}`));
    await chat.deleteMessage({ room: "r", seq: 1 });
    const { seen } = follow(reader[method](method === "inbox" ? { member: "bob" } : bob, { ack: "manual" }));
    await expect.poll(() => seen.length).toBe(4);

    proxy.cut();
    await chat.deleteMessage({ room: "r", seq: 2 });
    proxy.mend();
    await expect.poll(() => seen.length).toBe(5);
    proxy.cut();
    await chat.append(say("m4"));
    proxy.mend();
    await expect.poll(() => seen.at(-1).seq).toBe(4);
    await reader.close();

    expect(brief(seen)).toEqual([
      "deleted r 1",
      "message r 2",
      "message r 3",
      "caught_up",
      "deleted r 2",
      "message r 4",
    ]);
    expect(await delivered(chat)).toBe(0);
  },
);

test("an inbox acks in each of its rooms", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  const rooms = range(1, 40).map((n) => `room-${n}`);
  await Promise.all(
    rooms.map(async (room) => {
      await chat.openRoom({ room });
      await chat.joinRoom({ room, member: "bob" });
      await chat.append(say("hello", { room }));
    }),
  );

  for await (const { type } of chat.inbox({ member: "bob" })) if (type === "caught_up") break;

  const cursors = await all(chat.listInbox({ member: "bob" }));
  expect(cursors.map(({ deliveredSeq }) => deliveredSeq)).toEqual(rooms.map(() => 1));
});

test("a paused loop holds its stream back, and reads on after the server has reset it", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope, { send_bytes_max: 1 << 20, stall_ms: 50 });
  const retries = [];
  const reader = chatClient(scope, { address: server.address, onRetry: (error) => retries.push(error) });
  await Promise.all(range(1, 24).map(() => chat.append(say(Buffer.alloc(1 << 20)))));
  const paused = reader.subscribe(bob);
  const seqs = [(await paused.next()).value.seq];

  // Other readers need the memory that the paused one holds, so the server must have been kept waiting.
  const reset = 'postroom_calls_total{rpc="Subscribe",code="RESOURCE_EXHAUSTED"}';
  await expect.poll(() => all(chat.history({ room: "r" })).then(() => server.metric(reset))).toBe(1);
  for await (const event of paused) {
    if (event.type === "caught_up") break;
    seqs.push(event.seq);
  }

  expect(seqs).toEqual(range(1, 24));
  expect(retries).toHaveLength(1);
});
