import { hash } from "node:crypto";
import { RECORDS_KEPT } from "@postroom/chat-store/storage/jetstream/subjects";
import { expect } from "vitest";
import { appendAll, exportText, follow, importText, message } from "../chat/support.js";
import { LOG_STREAM, PAGE_STREAM } from "../support/first-shard.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startTap } from "./broker-tap.js";
import { managerOf, PATIENT, startReplica } from "./support.js";

const room = "lobby";

test("a hundred rooms and members, all subscribed, take two streams and no consumer", async ({ scope }) => {
  const broker = await startNats(scope);
  const { chat } = await startReplica(scope, broker.url, PATIENT);
  await Promise.all(
    range(1, 100).map(async (n) => {
      const place = { room: `room ${n}`, member: `member ${n}` };
      await chat.openRoom(place);
      await chat.joinRoom(place);
      await follow(chat.subscribe(place)).caughtUp();
      await follow(chat.subscribeInbox(place)).caughtUp();
    }),
  );
  expect(await (await managerOf(broker)).getAccountInfo()).toMatchObject({ streams: 2, consumers: 0 });
});

test("a cold read from the middle of 50,000 messages takes a handful of requests", async ({ scope }) => {
  const broker = await startNats(scope);
  const writer = await startReplica(scope, broker.url, PATIENT);
  const bodyOf = (seq) => `${seq}`.padEnd(256);
  await writer.chat.openRoom({ room });
  await appendAll(
    writer.chat,
    range(1, 50_000).map((seq) => message(room, bodyOf(seq))),
    2000,
  );
  // Too large for a record, so it leaves none of the room outside the pages.
  await writer.chat.append(message(room, Buffer.alloc(600_000)));
  const tap = await startTap(scope, broker);
  const { chat } = await startReplica(scope, tap.url, { ...PATIENT, nats_probe_ms: 600_000 });

  tap.published = [];
  const { messages } = await chat.fetch({ room, afterSeq: 25_000, limit: 10 });
  expect(messages.map(({ body }) => body.toString())).toEqual(range(25_001, 25_010).map(bodyOf));
  // A barrier, the room's last record, a root, a leaf or two, and a pack or two.
  expect(tap.published.length).toBeLessThanOrEqual(7);
});

test("a room that is only acked takes no more space: old records and replaced pages go", async ({
  scope,
}) => {
  const broker = await startNats(scope);
  const { streams } = await managerOf(broker);
  const replica = await startReplica(scope, broker.url, { ...PATIENT, page_keep_ms: 100 });
  const { chat } = replica;
  await chat.openRoom({ room });
  await appendAll(
    chat,
    range(1, 300).map((n) => message(room, `${n}`)),
  );
  for (const readSeq of range(1, 300)) await chat.ack({ room, member: "bob", readSeq });

  // One pack of messages and one index page.
  await expect.poll(async () => (await streams.info(PAGE_STREAM)).state.messages).toBe(2);
  expect((await streams.info(PAGE_STREAM)).state.last_seq).toBeGreaterThan(8);
  const { subjects } = (await streams.info(LOG_STREAM, { subjects_filter: ">" })).state;
  expect(Math.max(...Object.values(subjects))).toBe(RECORDS_KEPT);
  await replica.restart();
  expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
});

test("a refused import and a member who leaves take their space with them", async ({ scope }) => {
  const broker = await startNats(scope);
  const { streams } = await managerOf(broker);
  const { chat } = await startReplica(scope, broker.url, { ...PATIENT, commit_bytes_max: 1000 });
  await chat.openRoom({ room });
  for (const n of range(1, 5)) await chat.append(message(room, `${n}`.repeat(1000)));
  const cutShort = (await exportText(chat, room)).slice(0, 9000);
  await expect(importText(chat, "copy", cutShort)).rejects.toMatchObject({ reason: "INVALID_FIELD" });
  const { state } = await streams.info(PAGE_STREAM);
  expect(state.last_seq).toBeGreaterThan(0);
  expect(state.messages).toBe(0);

  const subjectCount = async () => (await streams.info(LOG_STREAM)).state.num_subjects;
  const before = await subjectCount();
  await chat.joinRoom({ room, member: "bob" });
  expect(await subjectCount()).toBe(before + 1);
  await chat.leaveRoom({ room, member: "bob" });
  await expect.poll(subjectCount).toBe(before);
});

test("random keys share their pages, and a cold replica knows the retry of each", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const { streams } = await managerOf(broker);
  const replica = await startReplica(scope, broker.url, PATIENT);
  await replica.chat.openRoom({ room });
  const messages = range(1, 8000).map((n) =>
    message(room, "x".repeat(500), { idempotencyKey: hash("md5", `${n}`) }),
  );
  await appendAll(replica.chat, messages);
  expect((await streams.info(PAGE_STREAM)).state.last_seq).toBeLessThan(messages.length / 30);

  await replica.restart();
  await appendAll(replica.chat, messages);
  expect((await replica.chat.getRoom({ room })).room.headSeq).toBe(messages.length);
  expect(await replica.chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
});
