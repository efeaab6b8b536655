// What stays flat as a store grows. Each row has a new store at each size, with the shipped conf. A time is the median
// of three rounds, each of 100 calls or one second.
//
// The erased sender sent every message of a room whose 50 members have read none, and no compaction follows. The
// destroyed rooms were empty, and are compacted before the list. The two appends go to the rooms in turn, 800 in
// flight, once all are open, and that runs once.

import { all } from "../../client/support.js";
import {
  bodyOf,
  cpuMicros,
  drive,
  elapsedMs,
  expect,
  firstPage,
  median,
  ownBytes,
  peakBytes,
  roomsOf,
  verify,
} from "../measure.js";
import { databaseCpuMicros } from "../stores/postgres.js";
import { BACK_ENDS } from "../stores/postroom.js";
import { compareSizes } from "./growth.js";

const ERASING = { rows: { allow_erase: true } };
const MEMBERS = 50;
/** Bounds a round, so that a call which has become slow is reported and does not hold up the run. */
const ROUND_SECONDS_MAX = 1;
const SAMPLE_EVERY_MS = 20;
/** A prime, so that steps of it visit every room. */
const STRIDE = 7919;
const MIB = 2 ** 20;

const forEachRoom = (rooms, call) => drive({ inFlight: 400, count: rooms.length }, (n) => call(rooms[n]));

/** Autovacuum would do this at a time of its own, and so perhaps for only one of the sizes. */
const analyze = ({ database }) => database?.primary.query("analyze");

/** Gives the median time of `call`. An untimed append comes before each, so that no answer can be given again. */
function probe({ append }, rooms, calls, call) {
  let visits = 0;
  return async () => {
    const times = [];
    await drive({ inFlight: 1, count: calls / 20, seconds: ROUND_SECONDS_MAX }, async () => {
      const room = rooms[(visits++ * STRIDE) % rooms.length];
      await append(room, bodyOf(visits));
      times.push(await elapsedMs(() => call(room)));
    });
    return median(times);
  };
}

async function erasedSender(start, scope, size, calls) {
  const store = await start(scope, ERASING);
  const { chat } = store;
  const room = "room";
  await chat.openRoom({ room, members: roomsOf(MEMBERS, "member") });
  await drive({ inFlight: 2000, count: size }, (n) =>
    chat.append({ room, kind: 1, sender: "erased", body: bodyOf(n) }),
  );
  const listMembers = probe(store, [room], calls, () =>
    firstPage(chat.listMembers.bind(chat), { room }, MEMBERS),
  );
  await analyze(store);
  await listMembers();
  const beforeMs = await listMembers();
  expect("the count of erased messages", (await chat.eraseMember({ member: "erased" })).erasedCount, size);
  return {
    [`list ${MEMBERS} members before the erasure, ms`]: () => beforeMs,
    [`list ${MEMBERS} members after it, ms`]: listMembers,
  };
}

async function crowdedInbox(start, scope, size, calls) {
  const store = await start(scope);
  const { chat } = store;
  const rooms = roomsOf(size);
  await forEachRoom(rooms, (room) => chat.openRoom({ room, members: ["bob"] }));
  await store.fill(rooms, size);
  await analyze(store);
  return {
    "a page of conversations, ms": probe(store, rooms, calls, async (latest) => {
      const page = await firstPage(chat.listConversations.bind(chat), { member: "bob" });
      if (!page.some(({ room }) => room.name === latest)) throw new Error("the latest room is not listed");
    }),
  };
}

async function destroyedRooms(start, scope, size, calls) {
  const store = await start(scope, ERASING);
  const { chat } = store;
  const rooms = roomsOf(size);
  const left = "the one that is left";
  await forEachRoom([...rooms, left], (room) => chat.openRoom({ room }));
  await forEachRoom(rooms, (room) => chat.destroyRoom({ room }));
  await chat.compact();
  await analyze(store);
  return {
    "list the one room left, ms": probe(store, [left], calls, async () =>
      expect("the list of rooms", (await all(chat.listRooms())).map(({ name }) => name).join(), left),
    ),
  };
}

/** CPU is given for each append, so a cost that is linear in the rooms shows as flat. */
async function manyRooms(start, scope, size) {
  const store = await start(scope);
  const { chat, database, service } = store;
  const rooms = roomsOf(size);
  const count = 2 * size;
  const meters = {
    "chat-store's CPU for each append, µs": () => cpuMicros(service.child),
    ...(database && { "the database's CPU for each append, µs": () => databaseCpuMicros(database) }),
  };
  let ownPeak = 0;
  const timer = setInterval(() => {
    ownPeak = Math.max(ownPeak, ownBytes(service.child));
  }, SAMPLE_EVERY_MS);
  scope.defer(() => clearInterval(timer));
  await forEachRoom(rooms, (room) => chat.openRoom({ room }));
  const started = Object.entries(meters).map(([figure, read]) => [figure, read, read()]);
  await store.fill(rooms, count);
  clearInterval(timer);
  const figures = [
    ...started.map(([figure, read, before]) => [figure, (read() - before) / count]),
    ["chat-store's peak memory, MiB", peakBytes(service.child) / MIB],
    ["of that its own, MiB", ownPeak / MIB],
  ];
  verify("the last room", await store.history(rooms.at(-1)), { first: size - 1, step: size, count });
  return Object.fromEntries(figures.map(([figure, value]) => [figure, () => value]));
}

export const scales = [
  ["unread messages of an erased sender", 20_000, erasedSender],
  ["rooms of one member", 5000, crowdedInbox],
  ["destroyed rooms", 1500, destroyedRooms],
  ["rooms with two appends each", 10_000, manyRooms],
].flatMap(([what, size, fill]) =>
  Object.entries(BACK_ENDS).map(([backEnd, start]) => ({
    title: `scale: ${what}, ${backEnd}`,
    run: (scope, plan) =>
      compareSizes(scope, plan, `${what}, ${backEnd}`, size / plan.growthDivisor, fill.bind(null, start)),
  })),
);
