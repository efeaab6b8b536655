import { bodyOf, drive, peakBytes, roomsOf } from "../measure.js";
import { startPostroom } from "../stores/postroom.js";
import { startRedis } from "../stores/redis.js";

const ROOMS = roomsOf(1000);
const MEMBERS = roomsOf(50, "member");
const MESSAGES_PER_ROOM = 100;
const NEWEST = 50;

async function filled(scope, start) {
  const store = await start(scope);
  await store.open(ROOMS);
  const count = ROOMS.length * MESSAGES_PER_ROOM;
  await drive({ inFlight: 800, count }, (n) => store.append(ROOMS[n % ROOMS.length], bodyOf(n)));
  return store;
}

async function timed(store, { inFlight, seconds }, work) {
  const { count: first } = await drive({ inFlight, seconds: seconds / 2 }, work);
  const { count, ...speed } = await drive({ inFlight, seconds }, (n) => work(first + n));
  return { count: first + count, speed: { ...speed, peakBytes: peakBytes(...store.children) } };
}

/** Every ack moves a read mark, so each is a write. The last of them are read back. */
function acking(start) {
  const receiptOf = (n) => ({
    room: ROOMS[n % ROOMS.length],
    member: MEMBERS[Math.floor(n / ROOMS.length) % MEMBERS.length],
    readSeq: 1 + Math.floor(n / (ROOMS.length * MEMBERS.length)),
  });
  return async (scope, { seconds }) => {
    const store = await filled(scope, start);
    const { count, speed } = await timed(store, { inFlight: 64, seconds }, (n) => store.ack(receiptOf(n)));
    await drive({ inFlight: 64, count: Math.min(count, 1000) }, async (back) => {
      const receipt = receiptOf(count - 1 - back);
      if ((await store.readSeq(receipt)) !== receipt.readSeq) throw new Error("an ack did not read back");
    });
    return speed;
  };
}

function fetchingNewest(start) {
  return async (scope, { seconds }) => {
    const store = await filled(scope, start);
    const { speed } = await timed(store, { inFlight: 16, seconds }, async (n) => {
      const index = n % ROOMS.length;
      const bodies = await store.newest(ROOMS[index], NEWEST);
      const isAt = (back) =>
        bodyOf(index + (MESSAGES_PER_ROOM - 1 - back) * ROOMS.length).equals(bodies[back]);
      if (bodies.length !== NEWEST || !isAt(0) || !isAt(NEWEST - 1)) throw new Error("a page is wrong");
    });
    return speed;
  };
}

const against = (work) => [
  ["Postroom", work(startPostroom)],
  ["Redis", work(startRedis)],
];

export const smallCallWorks = [
  { title: "ack, 1,000 rooms, 64 in flight", contenders: against(acking), targets: { Redis: 0.7 } },
  {
    title: "fetch the newest 50, 1,000 rooms, 16 in flight",
    contenders: against(fetchingNewest),
    targets: { Redis: 1 },
  },
];
