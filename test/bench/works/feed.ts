import {
  BODY_BYTES,
  bodyOf,
  diskBytes,
  drive,
  elapsedMs,
  median,
  peakBytes,
  roomsOf,
  verify,
} from "../measure.js";
import { startPostroom } from "../stores/postroom.js";
import { redisContenders } from "../stores/redis.js";

const ROOMS = 1000;
const CHANGED_ROOMS = 10;
const RESUMES = 21;

/** One worker of a new group takes and commits a backlog. An untimed group goes first, and warms the caches. */
function draining(start) {
  return async (scope, { backlog: count }) => {
    const store = await start(scope);
    const rooms = roomsOf(ROOMS);
    await store.open(rooms);
    await store.fill(rooms, count);
    const drain = async (group) => {
      const found = new Map(rooms.map((room) => [room, []]));
      await store.createGroup?.(group, rooms);
      const ms = await elapsedMs(() => store.drain(group, (room, body) => found.get(room).push(body), rooms));
      for (const [first, room] of rooms.entries())
        verify(room, found.get(room), { first, step: ROOMS, count });
      if ((await store.uncommitted(group, rooms)) > 0) throw new Error(`${group} left messages uncommitted`);
      return ms;
    };
    await drain("first");
    const perSecond = count / ((await drain("second")) / 1000);
    const cost = { peakBytes: peakBytes(...store.children), diskBytes: diskBytes(store.dir) };
    return { perSecond, ...cost, bodyBytes: count * BODY_BYTES };
  };
}

export const feedWorks = [
  {
    title: "feed: one worker drains 1,000 rooms",
    contenders: [["Postroom", draining(startPostroom)], ...redisContenders(draining)],
    targets: { Redis: 1 },
  },
];

/** A store whose group has had a message of every room. Its probe times a worker from its call to its commit. */
export async function resumingGroup(scope, roomCount, start) {
  const { open, append, drain } = await start(scope);
  const rooms = roomsOf(roomCount);
  await drain("group", () => {});
  await open(rooms);
  await drive({ inFlight: 800, count: roomCount }, (n) => append(rooms[n], bodyOf(n)));
  await drain("group", () => {});
  let next = 0;
  const resume = async () => {
    await drive({ inFlight: 1, count: CHANGED_ROOMS }, (n) =>
      append(rooms[(next++ * 7919) % roomCount], bodyOf(n)),
    );
    let found = 0;
    const ms = await elapsedMs(() => drain("group", () => found++));
    if (found !== CHANGED_ROOMS) throw new Error(`the group got ${found} of ${CHANGED_ROOMS} messages`);
    return ms;
  };
  return {
    [`resume with ${CHANGED_ROOMS} changed rooms, ms`]: async () => {
      const times = [];
      while (times.length < RESUMES) times.push(await resume());
      return median(times);
    },
  };
}
