import { bodyOf, drive, peakBytes, roomsOf } from "../measure.js";
import { startPostroom } from "../stores/postroom.js";
import { startRedis } from "../stores/redis.js";

const ROOMS = roomsOf(1000);
const MEMBERS = roomsOf(50, "member");
const MESSAGES_PER_ROOM = 100;
const NEWEST = 50;

async function fillRooms(store) {
  await store.open(ROOMS);
  await store.fill(ROOMS, ROOMS.length * MESSAGES_PER_ROOM);
}

const receiptOf = (n) => ({
  room: ROOMS[n % ROOMS.length],
  member: MEMBERS[Math.floor(n / ROOMS.length) % MEMBERS.length],
  readSeq: 1 + Math.floor(n / (ROOMS.length * MEMBERS.length)),
});

/** Every ack moves a read mark, so each is a write. The last of them are read back. */
export const acks = {
  inFlight: 64,
  prepare: fillRooms,
  call: (store, n) => store.ack(receiptOf(n)),
  check: (store, count) =>
    drive({ inFlight: 64, count: Math.min(count, 1000) }, async (back) => {
      const receipt = receiptOf(count - 1 - back);
      if ((await store.readSeq(receipt)) !== receipt.readSeq) throw new Error("an ack did not read back");
    }),
};

export const newestPages = {
  inFlight: 16,
  prepare: fillRooms,
  async call(store, n) {
    const index = n % ROOMS.length;
    const bodies = await store.newest(ROOMS[index], NEWEST);
    const isAt = (back) => bodyOf(index + (MESSAGES_PER_ROOM - 1 - back) * ROOMS.length).equals(bodies[back]);
    if (bodies.length !== NEWEST || !isAt(0) || !isAt(NEWEST - 1)) throw new Error("a page is wrong");
  },
};

function timing(start, { inFlight, prepare, call, check }) {
  return async (scope, { seconds }) => {
    const store = await start(scope);
    await prepare(store);
    const { count: first } = await drive({ inFlight, seconds: seconds / 2 }, (n) => call(store, n));
    const { count, ...speed } = await drive({ inFlight, seconds }, (n) => call(store, first + n));
    const peak = peakBytes(...store.children);
    await check?.(store, first + count);
    return { ...speed, peakBytes: peak };
  };
}

const against = (calls) => [
  ["Postroom", timing(startPostroom, calls)],
  ["Redis", timing(startRedis, calls)],
];

export const smallCallWorks = [
  { title: "ack, 1,000 rooms, 64 in flight", contenders: against(acks), targets: { Redis: 0.7 } },
  {
    title: "fetch the newest 50, 1,000 rooms, 16 in flight",
    contenders: against(newestPages),
    targets: { Redis: 1 },
  },
];
