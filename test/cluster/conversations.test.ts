import { expect } from "vitest";
import { appendAll, message } from "../chat/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { PATIENT, startReplica, startTappedReplica } from "./support.js";

test("a warm replica lists 20 of 500 conversations by reading only the rooms that changed", async ({
  scope,
}) => {
  // The cache holds far fewer than 500 rooms.
  const { broker, tap, chat } = await startTappedReplica(scope, { ...PATIENT, cache_bytes_max: 100_000 });
  const { chat: writer } = await startReplica(scope, broker.url, PATIENT);
  const rooms = range(1, 500).map((n) => `room-${n}`);
  for (let at = 0; at < rooms.length; at += 100)
    await Promise.all(rooms.slice(at, at + 100).map((room) => writer.openRoom({ room, members: ["bob"] })));
  await appendAll(
    writer,
    rooms.map((room) => message(room, "hello")),
  );
  const list = async () => (await chat.listConversations({ member: "bob", pageSize: 20 })).conversations;
  await list();

  await writer.append(message("room-250", "news"));
  tap.published.length = 0;
  const conversations = await list();

  expect(conversations).toHaveLength(20);
  expect(conversations[0]).toMatchObject({ room: { name: "room-250" }, cursor: { badge: 2 } });
  const reads = tap.published.filter(
    ({ subject, payload }) => subject.includes(".GET.") || payload.includes("subjects_filter"),
  );
  // The rest are a few records of the directory, which this small cache has dropped.
  expect(reads.filter(({ payload }) => payload.includes("last_by_subj")).length).toBeLessThan(5);
  expect(reads.length).toBeLessThan(50);
});
