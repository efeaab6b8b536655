import { describe, expect } from "vitest";
import { BACK_ENDS, filledRoom, startChat } from "../chat/support.js";
import { PATIENT, startReplica } from "../cluster/support.js";
import { test } from "../support/test.js";
import { appendToEach, drain, groupNamed, messagesOf, openRooms, startWorker } from "./support.js";

const GROUP = { group: "g" };
const STORED = { expired: false };

async function twoReplicas(scope, more = {}) {
  const rows = { ...PATIENT, group_lease_ms: 3000, ...more };
  const { database, chat } = await startChat(scope, "postgres", rows);
  return { database, chat, sender: await startReplica(scope, database.url, rows) };
}

const commitOn = (chat, { position }, throughSeq = 0) =>
  chat.commitPosition({ ...GROUP, position, throughSeq });

/** The kinds of record that the workers of all groups have in the database. */
async function workerRecords(database) {
  const sql =
    "select distinct split_part(key, '/', 3) as kind from postroom.records where key like 'group/%'";
  const kinds = (await database.query(sql)).map(({ kind }) => kind);
  return kinds.filter((kind) => kind === "worker" || kind === "frames").sort();
}

test("another replica commits each frame as it comes, and the sender learns of it", async ({ scope }) => {
  const { database, chat, sender } = await twoReplicas(scope);
  const rooms = await openRooms(chat, "r", 300);
  await appendToEach(chat, rooms);
  const worker = startWorker(sender.chat, GROUP);
  const commits = [];
  worker.stream.on("data", (frame) => commits.push(commitOn(chat, frame)));
  await worker.caughtUp();

  expect(await Promise.all(commits)).toEqual(Array(rooms.length + 1).fill(STORED));
  expect(await groupNamed(chat, "g")).toMatchObject({ lag: 0, workers: 1 });
  await expect.poll(() => sender.metric("postroom_chat_uncommitted_frames")).toBe(0);
  await expect.poll(() => workerRecords(database)).toEqual(["worker"]);
});

test.for(["SIGTERM", "SIGKILL"])(
  "another replica commits a position, in part, after its sender got %s",
  async (signal, { scope }) => {
    const { database, chat, sender } = await twoReplicas(scope);
    await filledRoom(chat, "r", 5);
    const { frames } = await startWorker(sender.chat, GROUP).caughtUp();
    if (signal === "SIGKILL") await expect.poll(() => workerRecords(database)).toContain("frames");
    await sender.child.kill(signal);

    expect(await commitOn(chat, frames[0], 3)).toEqual(STORED);
    expect(await drain(chat, GROUP)).toEqual(messagesOf(["r"], 4, 5));
  },
);

test("a position whose frames were never stored has expired, and they come again", async ({ scope }) => {
  const { database, chat, sender } = await twoReplicas(scope);
  await database.query("alter table postroom.records add check (key not like '%/frames/%')");
  await filledRoom(chat, "r", 2);
  const { frames } = await startWorker(sender.chat, GROUP).caughtUp();
  await sender.child.kill();

  expect(await commitOn(chat, frames[0])).toEqual({ expired: true });
  expect((await startWorker(chat, GROUP).caughtUp()).events()).toEqual(messagesOf(["r"], 1, 2));
});

test("what a dead replica's worker left goes after position_keep_ms", async ({ scope }) => {
  const { database, chat, sender } = await twoReplicas(scope, { position_keep_ms: 100 });
  await filledRoom(chat, "r", 1);
  const { frames } = await startWorker(sender.chat, GROUP).caughtUp();
  await expect.poll(() => workerRecords(database)).toEqual(["frames", "worker"]);
  await sender.child.kill();

  await expect.poll(() => workerRecords(database)).toEqual([]);
  expect(await commitOn(chat, frames[0])).toEqual({ expired: true });
  expect(await groupNamed(chat, "g")).toMatchObject({ lag: 1 });
});

test("a worker that was taken for dead while its replica was frozen is told to call again", async ({
  scope,
}) => {
  const { database, chat, sender } = await twoReplicas(scope, { position_keep_ms: 100 });
  await filledRoom(chat, "r", 1);
  const worker = await startWorker(sender.chat, GROUP).caughtUp();
  await expect.poll(() => workerRecords(database)).toContain("frames");
  sender.child.signal("SIGSTOP");
  await expect.poll(() => workerRecords(database)).toEqual([]);
  sender.child.signal("SIGCONT");

  expect(await worker.ended).toMatchObject({ reason: "STORE_UNAVAILABLE" });
  expect(await drain(chat, GROUP)).toEqual(["r 1"]);
});

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("a position outlives a restart, and its commit spares the next worker the rooms before it", async ({
    scope,
  }) => {
    const { chat, service } = await startChat(scope, store, { ...PATIENT, lag_rooms_max: 5 });
    await appendToEach(chat, await openRooms(chat, "r", 20));
    const worker = await startWorker(chat, GROUP).caughtUp();
    await service.restart("SIGTERM");
    expect(await groupNamed(chat, "g")).toMatchObject({ lagIsPartial: true });

    expect(await worker.commit()).toEqual(STORED);
    expect(await groupNamed(chat, "g")).toMatchObject({ lag: 0, lagIsPartial: false });
    expect(await drain(chat, GROUP)).toEqual([]);
  });
});
