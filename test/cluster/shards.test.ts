import { Subjects } from "@postroom/chat-store/storage/jetstream/subjects";
import { expect } from "vitest";
import { exportText, fetchAll, follow, importText, message } from "../chat/support.js";
import { chatClient, say } from "../client/support.js";
import { startCluster } from "../support/nats-cluster.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { allShardsUp, createReplica, managerOf, PATIENT, startReplica, until } from "./support.js";

const named = (prefix, count) => range(1, count).map((n) => `${prefix} ${`${n}`.padStart(2, "0")}`);
const shardsOf = (count) => range(0, count - 1).map((index) => new Subjects(index));

/** For each shard, those of `rooms` whose records it holds. */
function roomsByShard(streams, count, rooms) {
  const holdings = shardsOf(count).map(async (shard) => {
    const { subjects = {} } = (await streams.info(shard.logStream, { subjects_filter: shard.room() })).state;
    return rooms.filter((room) => shard.room(room) in subjects);
  });
  return Promise.all(holdings);
}

async function fill(chat, rooms) {
  const fillOne = async (room) => {
    await chat.joinRoom({ room, member: "bob" });
    await chat.append(message(room, room));
  };
  await Promise.all(rooms.map(fillOne));
}

test("the number of shards rises under a running replica, and old rooms stay where they are", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const { streams } = await managerOf(broker);
  const rows = { ...PATIENT, inbox_rooms_max: 31 };
  const { chat: before } = await startReplica(scope, broker.url, rows);
  const [oldRooms, newRooms] = [named("old", 6), named("new", 24)];
  await Promise.all(oldRooms.map((room) => before.openRoom({ room })));
  await fill(before, oldRooms);
  const inbox = await follow(before.subscribeInbox({ member: "bob" })).caughtUp();

  const raised = await startReplica(scope, broker.url, { ...rows, shards: 3 });
  const after = raised.chat;
  // Both open these rooms at once, whether or not the first has heard of the new shards.
  const raced = newRooms.slice(0, 12);
  const opens = raced.flatMap((room) => [after, before].map((chat) => chat.openRoom({ room })));
  const lost = (await Promise.allSettled(opens)).flatMap(({ reason }) => reason?.reason ?? []);
  expect(lost).toEqual(raced.map(() => "ROOM_EXISTS"));
  await allShardsUp(raised);
  await Promise.all(newRooms.slice(12).map((room) => after.openRoom({ room })));
  await fill(after, newRooms);
  await importText(before, "copy", await exportText(before, newRooms[0]));

  const all = ["copy", ...newRooms, ...oldRooms];
  const held = await roomsByShard(streams, 3, all);
  expect(held[0]).toEqual(expect.arrayContaining(oldRooms));
  expect(held.flat().sort()).toEqual(all);
  expect(held.map((rooms) => rooms.length)).not.toContain(0);
  await expect.poll(() => inbox.seqs()).toHaveLength(all.length);

  const { chat: cold } = await startReplica(scope, broker.url, rows);
  expect((await cold.listRooms()).rooms.map(({ name, headSeq }) => [name, headSeq])).toEqual(
    all.map((room) => [room, 1]),
  );
  expect((await cold.listInbox({ member: "bob" })).cursors.map(({ room }) => room)).toEqual(all);
  await cold.openRoom({ room: "one too many" });
  await expect(cold.joinRoom({ room: "one too many", member: "bob" })).rejects.toMatchObject({
    metadata: { row: "inbox_rooms_max" },
  });
});

test("a shard whose streams are gone is not made anew, and the others serve", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const { streams } = await managerOf(broker);
  const replica = await startReplica(scope, broker.url, { ...PATIENT, shards: 2 });
  const rooms = named("room", 8);
  await Promise.all(rooms.map((room) => replica.chat.openRoom({ room })));
  await fill(replica.chat, rooms);
  const [[kept], [lost]] = await roomsByShard(streams, 2, rooms);
  const { logStream, pageStream } = new Subjects(1);
  await replica.child.kill();
  for (const stream of [logStream, pageStream]) await streams.delete(stream);
  await replica.start();

  expect(await replica.chat.append(message(kept, "more"))).toMatchObject({ seq: 2 });
  await expect(replica.chat.openRoom({ room: lost })).rejects.toThrow(`${logStream} is not there`);
  expect(await streams.names().next()).not.toContain(logStream);

  // The typed client sends both rooms' appends on one stream, and keeps retrying those that are refused.
  const client = chatClient(scope, { address: replica.address });
  const waiting = range(1, 600).map((n) => client.append(say(`${n}`, { room: lost })).catch(() => "failed"));
  const appended = await Promise.all(range(1, 600).map((n) => client.append(say(`${n}`, { room: kept }))));
  expect(appended.map(({ seq }) => seq)).toEqual(range(3, 602));
  expect(await Promise.race([...waiting, "waiting"])).toBe("waiting");
});

test("on five brokers none holds everything, and a shard without a quorum stops only its rooms", async ({
  scope,
}) => {
  const count = 5;
  const cluster = await startCluster(scope, { size: 5, sync: false });
  const rows = { nats_replicas: 3, shards: count };
  const replica = await startReplica(scope, cluster.url, rows);
  const { streams } = await managerOf(cluster.servers[0]);
  await until("every shard is made", () => streams.info(new Subjects(count - 1).logStream));
  await allShardsUp(replica);
  const rooms = named("room", 40);
  await until("the rooms are open", () => Promise.all(rooms.map((room) => replica.chat.openRoom({ room }))));
  const held = await roomsByShard(streams, count, rooms);
  const brokersOf = async (stream) => {
    const { leader, replicas } = (await streams.info(stream)).cluster;
    return [leader, ...replicas.map(({ name }) => name)];
  };
  const groups = await Promise.all(
    shardsOf(count).map(({ logStream, pageStream }) => Promise.all([logStream, pageStream].map(brokersOf))),
  );
  for (const n of range(0, 4)) expect(groups.flat().every((group) => group.includes(`n${n}`))).toBe(false);

  // Shard 0 is the hardest to lose, since it has the directory. Two of its brokers go that spare some other shard.
  const survives = (dead) => (pair) => pair.every((group) => !dead.every((name) => group.includes(name)));
  const [[ownGroup]] = groups;
  const dead = ownGroup
    .map((spared) => ownGroup.filter((name) => name !== spared))
    .find((two) => groups.some(survives(two)));
  const [[stopped], [working, unread]] = [held[0], held[groups.findIndex(survives(dead))]];
  await Promise.all(dead.map((name) => cluster.named(name).kill()));

  const { chat } = replica;
  const keyed = (room) => message(room, "during", { idempotencyKey: "during" });
  expect(await until("a spared room takes a write", () => chat.append(keyed(working)))).toMatchObject({
    seq: 1,
  });
  await until("a spared room takes a join", () => chat.joinRoom({ room: working, member: "bob" }));
  await expect(chat.fetch({ room: stopped })).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
  expect(await chat.health()).toBe("SERVING");
  // A replica that starts now finds a room without the directory.
  const late = await createReplica(scope, cluster.url, rows);
  await late.start();
  expect(await until("a new replica finds a spared room", () => fetchAll(late.chat, unread))).toEqual([]);

  await cluster.named(dead[0]).start();
  expect(await until("the stopped room is back", () => chat.append(keyed(stopped)))).toMatchObject({
    seq: 1,
  });
}, 240_000);
