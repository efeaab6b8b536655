import { Redis } from "ioredis";
import { Child } from "../../support/child.js";
import { freePort } from "../../support/scope.js";
import { appendRound } from "../measure.js";

const PAGE = 1000;
/** Entries of each stream in one XREADGROUP. */
const GROUP_PAGE = 50;

/**
 * ioredis does most of the work of a call. Auto-pipelining speeds some up and halves the rate of others, so `measure`
 * gets it both ways, and the faster counts.
 */
export const redisContenders = (measure) =>
  [true, false].map((autoPipelined) => ["Redis", measure((scope) => startRedis(scope, autoPipelined))]);

/** A stream for each room, flushed before each answer. */
export async function startRedis(scope, enableAutoPipelining) {
  const [dir, port] = [scope.tempDir(), await freePort()];
  const flushed = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""];
  const child = new Child(scope, "redis-server", [
    "--bind",
    "127.0.0.1",
    "--port",
    `${port}`,
    "--dir",
    dir,
    ...flushed,
  ]);
  await child.printed(/Ready to accept connections/);
  const connect = () => new Redis(port, "127.0.0.1", { enableAutoPipelining });
  const redis = connect();
  scope.defer(() => redis.disconnect());
  const append = (room, body) => redis.xadd(room, "*", "kind", 1, "sender", "alice", "body", body);
  return {
    children: [child],
    dir,
    open: async () => {},
    fill: (rooms, count) => appendRound(append, rooms, count),
    append,
    ack: ({ room, member, readSeq, deliveredSeq }) =>
      redis.hset(`cursors:${room}`, member, readSeq ?? deliveredSeq),
    join: (room, member) => redis.hset(`cursors:${room}`, member, 0),
    deliveredSeq: async ({ room, member }) => Number(await redis.hget(`cursors:${room}`, member)),
    newest: async (room, limit) =>
      (await redis.xrevrangeBuffer(room, "+", "-", "COUNT", limit)).map(([, fields]) => fields[5]),
    createGroup: (group, rooms) => Promise.all(rooms.map((room) => redis.xgroup("CREATE", room, group, 0))),
    /** Each read takes from all the streams, and shares a round trip with the acks of the read before. */
    async drain(group, take, rooms) {
      const streams = ["STREAMS", ...rooms, ...rooms.map(() => ">")];
      const read = () => redis.xreadgroupBuffer("GROUP", group, "worker", "COUNT", GROUP_PAGE, streams);
      for (let pages = await read(); pages; ) {
        const acks = pages.map(([key, entries]) => {
          const room = key.toString();
          for (const [, fields] of entries) take(room, fields[5]);
          return redis.xack(
            room,
            group,
            entries.map(([id]) => id),
          );
        });
        [pages] = await Promise.all([read(), ...acks]);
      }
    },
    async uncommitted(group, rooms) {
      const summaries = await Promise.all(rooms.map((room) => redis.xpending(room, group)));
      return summaries.reduce((sum, [count]) => sum + count, 0);
    },
    async read(room) {
      const returning = connect();
      const bodies = [];
      for (let start = "-", full = true; full; ) {
        const page = await returning.xrangeBuffer(room, start, "+", "COUNT", PAGE);
        for (const [, fields] of page) bodies.push(fields[5]);
        start = `(${page.at(-1)?.[0]}`;
        full = page.length === PAGE;
      }
      returning.disconnect();
      return bodies;
    },
  };
}
