import { Channel } from "@grpc/grpc-js";
import { ChatStoreService } from "@postroom/contracts/chat";
import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { record, stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { chatClient, follow, say, startWithRoom } from "./support.js";

const calls = (server, rpc, code = "OK") =>
  server.metric(`postroom_calls_total{rpc="${rpc}",code="${code}"}`);
const ackAs = (chat, member, readSeq, options) => chat.ack({ room: "r", member, readSeq }, options);

test("calls made together share a stream, and each has its own answer or refusal", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  await Promise.all(range(1, 100).map((n) => chat.append(say(`m${n}`))));

  const [room, acks, pages, refusals] = await Promise.all([
    chat.getRoom({ room: "r" }),
    Promise.all(range(1, 100).map((seq) => ackAs(chat, "bob", seq))),
    Promise.all(range(0, 99).map((afterSeq) => chat.fetch({ room: "r", afterSeq, limit: 1 }))),
    Promise.allSettled([ackAs(chat, "bob", 101), chat.fetch({ room: "typo" }), ackAs(chat, "", 1)]),
  ]);

  expect(room.headSeq).toBe(100);
  expect(acks.map(({ cursor, advanced }) => advanced && cursor.readSeq)).toEqual(range(1, 100));
  expect(pages.map(({ messages }) => `${messages[0].body}`)).toEqual(range(1, 100).map((n) => `m${n}`));
  expect(refusals.map(({ reason }) => reason)).toMatchObject([
    { reason: "SEQ_OUT_OF_RANGE", metadata: { head: "100" } },
    { reason: "ROOM_NOT_FOUND" },
    { reason: "INVALID_FIELD" },
  ]);
  expect([await calls(server, "Ack"), await calls(server, "Fetch", "NOT_FOUND")]).toEqual([100, 1]);
  await expect.poll(() => calls(server, "CallStream")).toBe(1);
});

test("each call on the stream keeps its own deadline and signal", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  await chat.append(say("m"));
  const stop = new AbortController();
  server.child.signal("SIGSTOP");

  const patient = [ackAs(chat, "a", 1), ackAs(chat, "b", 1)];
  const aborted = ackAs(chat, "c", 1, { signal: stop.signal }).catch((error) => error);
  await expect(ackAs(chat, "d", 1, { timeoutMs: 30 })).rejects.toThrow("not done within 30 ms");
  stop.abort("enough");
  expect(await aborted).toBe("enough");
  server.child.signal("SIGCONT");

  expect(await Promise.all(patient)).toMatchObject([{ advanced: true }, { advanced: true }]);
});

test("the late answer to a call that was given up goes to no later call", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  await Promise.all([chat.append(say("m")), ackAs(chat, "a", 0), ackAs(chat, "b", 0)]);
  server.child.signal("SIGSTOP");

  const patient = ackAs(chat, "patient", 1);
  await expect(ackAs(chat, "hasty", 1, { timeoutMs: 30 })).rejects.toThrow("not done within 30 ms");
  const later = ackAs(chat, "later", 1);
  server.child.signal("SIGCONT");

  expect((await Promise.all([patient, later])).map(({ cursor }) => cursor.member)).toEqual([
    "patient",
    "later",
  ]);
});

test("an ack with skipCounts moves its marks, and counts nothing", async ({ scope }) => {
  const { chat } = await startWithRoom(scope);
  await Promise.all(range(1, 3).map(() => chat.append(say("m"))));

  const skipped = await chat.ack({ room: "r", member: "carol", readSeq: 1, skipCounts: true });

  expect(skipped).toMatchObject({ advanced: true, cursor: { readSeq: 1, unread: 0, badge: 0 } });
  expect((await ackAs(chat, "carol", 0)).cursor).toEqual({ ...skipped.cursor, unread: 2, badge: 2 });
});

test("no answered ack is lost, and no call fails, when the server is killed under a stream", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  await Promise.all(range(1, 100).map(() => chat.append(say("m"))));
  let restarted;
  const readAll = async (member) => {
    for (const seq of range(1, 100)) {
      expect((await ackAs(chat, member, 0)).cursor.readSeq).toBe(seq - 1);
      await ackAs(chat, member, seq);
      if (seq === 50) restarted ??= server.restart("SIGKILL");
    }
  };

  await Promise.all(range(1, 8).map((n) => readAll(`member-${n}`)));

  expect((await restarted).address).toBe(server.address);
});

test("calls are answered past calls_max, and when no stream may be opened", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope, { calls_max: 4, streams_max: 1 });
  const together = (name) => Promise.all(range(1, 20).map((n) => chat.ack({ room: "r", member: name + n })));

  expect(await together("a")).toHaveLength(20);
  expect(await calls(server, "Ack", "RESOURCE_EXHAUSTED")).toBeGreaterThan(0);

  const other = chatClient(scope, { address: server.address });
  const { seen } = follow(other.subscribe({ room: "r", member: "bob" }));
  await expect.poll(() => seen.length).toBe(1);
  const rooms = await Promise.all(range(1, 3).map(() => other.getRoom({ room: "r" })));
  expect(rooms).toMatchObject([{ name: "r" }, { name: "r" }, { name: "r" }]);
  expect(await calls(server, "CallStream", "RESOURCE_EXHAUSTED")).toBeGreaterThan(0);
});

test("calls that an overloaded server refuses wait, and stay on their stream", async ({ scope }) => {
  const refusals = [];
  const { chat } = await startWithRoom(scope, { calls_max: 4 }, { onRetry: (error) => refusals.push(error) });
  await chat.append(say("m"));
  const started = vi.spyOn(Channel.prototype, "createCall");
  scope.defer(() => started.mockRestore());

  const acks = await Promise.all(range(1, 60).map((n) => ackAs(chat, `member-${n}`, 1)));

  expect(acks.filter(({ advanced }) => advanced)).toHaveLength(60);
  // The first call goes alone, and may be refused a few times too.
  expect(started.mock.calls.filter(([path]) => path.endsWith("/Ack")).length).toBeLessThan(10);
  expect(refusals[0]).toMatchObject({ reason: "LIMIT_REACHED", metadata: { row: "calls_max" } });
});

test("a stock client's stream goes on past a call of no kind, and ends at a frame too large", async ({
  scope,
}) => {
  const server = await startService(scope, "chat-store");
  const stock = stockClient(scope, ChatStoreService, server.address);
  await stock.openRoom({ room: "r" });
  const getRoom = (id) => ({ id, request: { case: "getRoom", value: { room: "r" } } });
  const stream = stock.callStream();
  const { frames, ended } = record(stream);

  stream.write({ calls: [{ id: 7 }, getRoom(300)] });
  stream.write({ calls: range(1, 1025).map(getRoom) });

  expect(await ended).toMatchObject({ reason: "INVALID_FIELD", metadata: { field: "calls" } });
  expect(frames.flatMap(({ answers }) => answers)).toMatchObject([
    { id: 7, outcome: { case: "refusal", value: { reason: "INVALID_FIELD" } } },
    { id: 300, outcome: { case: "getRoom", value: { room: { name: "r" } } } },
  ]);
});
