import { landmarkOf } from "postroom";
import { bodyOf, cpuMicros, drive, expect, peakBytes, roomsOf } from "../measure.js";
import { startPostroom } from "../stores/postroom.js";
import { redisContenders } from "../stores/redis.js";

const ROOMS = roomsOf(1000);
const MEMBERS = roomsOf(20, "member");
const MESSAGES_PER_ROOM = 100;
const NEWEST = 50;

async function fillRooms(store) {
  await store.open(ROOMS);
  await store.fill(ROOMS, ROOMS.length * MESSAGES_PER_ROOM);
}

/** Every ack moves a mark, so each is a write. The last of them are read back. */
function acksOf(prepare, receiptOf) {
  return {
    inFlight: 64,
    prepare,
    call: (store, n) => store.ack(receiptOf(n, store)),
    check: (store, count) =>
      drive({ inFlight: 64, count: Math.min(count, 1000) }, async (back) => {
        const receipt = receiptOf(count - 1 - back, store);
        const acked = receipt.readSeq ?? receipt.deliveredSeq;
        expect("an ack that was read back", await store.deliveredSeq(receipt), acked);
      }),
  };
}

/** Each is the first of a reader in its room. */
export const firstAcks = acksOf(fillRooms, (n) => ({
  room: ROOMS[n % ROOMS.length],
  member: `reader-${Math.floor(n / ROOMS.length)}`,
  readSeq: 1,
}));

/** The members of each room ack its messages in turn, and name each one's landmark, as a subscription does. */
export const memberAcks = acksOf(
  async (store) => {
    await fillRooms(store);
    await drive({ inFlight: 64, count: ROOMS.length * MEMBERS.length }, (n) =>
      store.join(ROOMS[n % ROOMS.length], MEMBERS[Math.floor(n / ROOMS.length)]),
    );
    store.landmarks = [];
    for (const room of store.chat ? ROOMS : [])
      store.landmarks.push(
        (await store.chat.fetch({ room, limit: MESSAGES_PER_ROOM })).messages.map(landmarkOf),
      );
  },
  (n, { landmarks }) => {
    const [index, turn] = [n % ROOMS.length, Math.floor(n / ROOMS.length)];
    const deliveredSeq = 1 + Math.floor(turn / MEMBERS.length);
    const landmark = landmarks[index]?.[deliveredSeq - 1];
    return { room: ROOMS[index], member: MEMBERS[turn % MEMBERS.length], deliveredSeq, landmark };
  },
);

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
    const cpuBefore = cpuMicros(...store.children);
    const { count, ...speed } = await drive({ inFlight, seconds }, (n) => call(store, first + n));
    const cost = {
      cpuMicros: (cpuMicros(...store.children) - cpuBefore) / count,
      peakBytes: peakBytes(...store.children),
    };
    await check?.(store, first + count);
    return { ...speed, ...cost };
  };
}

const against = (calls) => [
  ["Postroom", timing(startPostroom, calls)],
  ...redisContenders((start) => timing(start, calls)),
];

export const smallCallWorks = [
  {
    title: "ack by members, 1,000 rooms, 64 in flight",
    contenders: against(memberAcks),
    targets: { Redis: 0.8 },
  },
  {
    title: "ack by new readers, 1,000 rooms, 64 in flight",
    contenders: against(firstAcks),
    targets: { Redis: 0.8 },
  },
  {
    title: "fetch the newest 50, 1,000 rooms, 16 in flight",
    contenders: against(newestPages),
    targets: { Redis: 1.5 },
  },
];
