// What one call costs on PostgreSQL as rooms, messages or members grow tenfold. Calls are timed one at a time, and
// lists are first pages of up to 20.

import { bodyOf, drive, elapsedMs, expect, firstPage, LIST_PAGE, median, roomsOf } from "../measure.js";
import { startDatabase } from "../stores/postgres.js";
import { startReplica } from "../stores/postroom.js";
import { compareSizes } from "./growth.js";

const FETCH_PAGE = 50;
/** A prime, so that steps of it visit every room. */
const STRIDE = 7919;
/** Only the `probed` rooms have the history and the members. The other rooms are empty. */
const BASE_SHAPE = { rooms: 1000, probed: LIST_PAGE, history: FETCH_PAGE, members: 2 };
/** She is in every probed room and has sent all its messages, so her badge must look past every one. */
const member = "alice";

async function filled(scope, shape) {
  const database = await startDatabase(scope);
  const replica = await startReplica(scope, database);
  const rooms = roomsOf(shape.probed, "probed");
  const readers = roomsOf(shape.members - 1, "member");
  await replica.open(roomsOf(shape.rooms - shape.probed));
  await drive({ inFlight: Math.ceil(200 / shape.members), count: rooms.length }, (n) =>
    replica.chat.openRoom({ room: rooms[n], members: [member, ...readers] }),
  );
  await replica.fill(rooms, rooms.length * shape.history);
  // Autovacuum would do this at a time of its own, and so perhaps for only one of the sizes.
  await database.primary.query("analyze");
  return { ...replica, rooms, readers };
}

/** A filled store, as probes: each gives the median time of one kind of call, made in the rooms in turn. */
async function probesOf(scope, changes, calls) {
  const shape = { ...BASE_SHAPE, ...changes };
  const { chat, append, rooms, readers } = await filled(scope, shape);
  let visits = 0;
  /** `before` is not timed. */
  const probe = (call, before) => async () => {
    const times = [];
    while (times.length < calls / 20) {
      const n = visits++;
      const room = rooms[(n * STRIDE) % rooms.length];
      await before?.(room, n);
      times.push(await elapsedMs(() => call(room, n)));
    }
    return median(times);
  };
  const appendOne = (room, n) => append(room, bodyOf(n));
  const readSeqs = new Map();
  const ack = async (room, n) => {
    readSeqs.set(room, (readSeqs.get(room) ?? 0) + 1);
    const receipt = { room, member: readers[(n * STRIDE) % readers.length], readSeq: readSeqs.get(room) };
    expect("an ack's advanced", (await chat.ack(receipt)).advanced, true);
  };
  const fetch = async (room, n) => {
    const afterSeq = (n * 104_729) % (shape.history - FETCH_PAGE + 1);
    const { messages } = await chat.fetch({ room, afterSeq, limit: FETCH_PAGE });
    expect("the length of a page", messages.length, FETCH_PAGE);
  };
  const badge = async (room) =>
    expect("the sender's badge", (await chat.ack({ room, member })).cursor.badge, 0);
  const memberPage = Math.min(LIST_PAGE, shape.members);
  return {
    "append, ms": probe(appendOne),
    "ack, ms": probe(ack),
    "fetch 50, ms": probe(fetch),
    "getRoom, ms": probe((room) => chat.getRoom({ room })),
    // An append goes first wherever the last answer could otherwise be given again.
    "the only sender's badge, ms": probe(badge, appendOne),
    "listRooms, ms": probe(() => firstPage(chat.listRooms.bind(chat), {}), appendOne),
    "listInbox, ms": probe(() => firstPage(chat.listInbox.bind(chat), { member }), appendOne),
    "listMembers, ms": probe(
      (room) => firstPage(chat.listMembers.bind(chat), { room }, memberPage),
      appendOne,
    ),
    "listConversations, ms": probe(() => firstPage(chat.listConversations.bind(chat), { member }), appendOne),
    "join, ms": probe(
      (room) => chat.joinRoom({ room, member }),
      (room) => chat.leaveRoom({ room, member }),
    ),
  };
}

export const postgresGrowths = [
  ["rooms", "rooms, all in one inbox", 1000, (rooms) => ({ rooms, probed: rooms })],
  ["history", "messages in each of 20 rooms", 2500, (history) => ({ history })],
  ["members", "members in each of 20 rooms", 500, (members) => ({ members })],
].map(([name, what, size, shapeOf]) => ({
  title: `postgres: ten times the ${name}`,
  run: (scope, plan) =>
    compareSizes(scope, plan, what, size / plan.growthDivisor, (scope, size, calls) =>
      probesOf(scope, shapeOf(size), calls),
    ),
}));
