import { DIRECTORY } from "@postroom/chat-store/storage/jetstream/subjects";
import { expect } from "vitest";
import { follow, message } from "../chat/support.js";
import { FIRST_SHARD, LOG_STREAM } from "../support/first-shard.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startTap } from "./broker-tap.js";
import { createReplica, managerOf, PATIENT, STREAMS, startReplica } from "./support.js";

const UNPROBED = { ...PATIENT, nats_probe_ms: 600_000 };
const named = (count) => range(1, count).map((n) => `room ${`${n}`.padStart(4, "0")}`);
const openAll = (chat, rooms) => Promise.all(rooms.map((room) => chat.openRoom({ room })));

async function listAll(chat, request) {
  const names = [];
  let pageToken = "";
  do {
    const page = await chat.listRooms({ ...request, pageToken });
    names.push(...page.rooms.map(({ name }) => name));
    pageToken = page.nextPageToken;
  } while (pageToken);
  return names;
}

test("rooms that racing replicas open are listed in order, and no page lists the broker's subjects", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const tap = await startTap(scope, broker);
  const replicas = await Promise.all([tap.url, broker.url].map((url) => startReplica(scope, url, UNPROBED)));
  const rooms = ["room", ...named(120), "rooms"];
  // One at a time on each, so that the directory has both a tree and recent entries.
  await Promise.all(
    replicas.map(async ({ chat }, side) => {
      for (const room of rooms.filter((_, n) => n % 2 === side)) await chat.openRoom({ room });
    }),
  );
  const [{ chat }] = replicas;

  tap.published = [];
  expect(await listAll(chat, { pageSize: 25 })).toEqual(rooms);
  expect(await listAll(chat, { pageSize: 1, prefix: "room 011" })).toEqual(rooms.slice(110, 120));
  expect(await listAll(chat, { prefix: "rooms" })).toEqual(["rooms"]);
  expect(tap.published.filter(({ payload }) => payload.includes("subjects_filter"))).toEqual([]);
});

test("rooms from before the directory enter it, though one replica is killed at it and two race", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const { streams } = await managerOf(broker);
  const rooms = named(60);
  const maker = await startReplica(scope, broker.url, UNPROBED);
  for (const room of rooms.slice(0, 3)) await maker.chat.openRoom({ room });
  await openAll(maker.chat, rooms.slice(3));
  await maker.child.kill();
  await streams.purge(LOG_STREAM, { filter: FIRST_SHARD.room(DIRECTORY) });
  for (const stream of STREAMS) await streams.update(stream, { description: "postroom-chat/1" });

  const tap = await startTap(scope, broker);
  const writesDirectory = new Promise((resolve) => {
    tap.fromClient = (frame, link) =>
      frame.subject === FIRST_SHARD.room(DIRECTORY) ? resolve() : link.send(frame);
  });
  const doomed = (await createReplica(scope, tap.url, UNPROBED)).spawn();
  await writesDirectory;
  await doomed.kill();
  expect((await streams.info(LOG_STREAM)).config.description).toBe("postroom-chat/2");

  const racers = await Promise.all(
    [1, 2].map(() => startReplica(scope, broker.url, { ...UNPROBED, shards: 2 })),
  );
  for (const { chat } of racers) expect(await listAll(chat, {})).toEqual(rooms);
});

test("a warm replica lists an inbox and catches it up with a few requests, and misses no later join", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const tap = await startTap(scope, broker);
  const [{ chat }, far] = await Promise.all(
    [tap.url, broker.url].map((url) => startReplica(scope, url, UNPROBED)),
  );
  const rooms = named(200);
  const member = "bob";
  await openAll(chat, [...rooms, "spare"]);
  await Promise.all(rooms.map((room) => chat.joinRoom({ room, member })));

  tap.published = [];
  await follow(chat.subscribeInbox({ member })).caughtUp();
  expect(tap.published.length).toBeLessThan(20);

  tap.published = [];
  const first = await chat.listInbox({ member, pageSize: 50 });
  const second = await chat.listInbox({ member, pageSize: 50, pageToken: first.nextPageToken });
  expect(tap.published.length).toBeLessThan(10);

  await far.chat.joinRoom({ room: "spare", member });
  await far.chat.append(message(rooms[100], "new"));
  const { cursors } = await chat.listInbox({ member, pageSize: 200, pageToken: second.nextPageToken });
  expect(cursors.map(({ room }) => room)).toEqual([...rooms.slice(100), "spare"]);
  expect(cursors[0].unread).toBe(1);
  const listings = () => tap.published.filter(({ payload }) => payload.includes("subjects_filter"));
  expect(listings()).toEqual([]);

  // A room that was left is never shown. Once it has been met, the names are read again.
  await far.chat.leaveRoom({ room: rooms[0], member });
  for (const _ of range(1, 3))
    expect((await chat.listInbox({ member, pageSize: 1 })).cursors).toMatchObject([{ room: rooms[1] }]);
  expect(listings()).toHaveLength(1);
});
