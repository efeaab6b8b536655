import { Redis } from "ioredis";
import { Child } from "../../support/child.js";
import { freePort } from "../../support/scope.js";

const PAGE = 1000;

/** A stream for each room, flushed before each answer, through ioredis with auto-pipelining. */
export async function startRedis(scope) {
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
  const connect = () => new Redis(port, "127.0.0.1", { enableAutoPipelining: true });
  const redis = connect();
  scope.defer(() => redis.disconnect());
  return {
    children: [child],
    dir,
    open: async () => {},
    append: (room, body) => redis.xadd(room, "*", "kind", 1, "sender", "alice", "body", body),
    ack: ({ room, member, readSeq }) => redis.hset(`cursors:${room}`, member, readSeq),
    readSeq: async ({ room, member }) => Number(await redis.hget(`cursors:${room}`, member)),
    newest: async (room, limit) =>
      (await redis.xrevrangeBuffer(room, "+", "-", "COUNT", limit)).map(([, fields]) => fields[5]),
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
