import { startNats } from "../../support/nats-server.js";

/** One stream with a subject for each room, and one pipelined publish for each message. */
export async function startJetStream(scope, { flushed = true } = {}) {
  const broker = await startNats(scope, { sync: flushed });
  const connection = await broker.connect({ noAsyncTraces: true });
  await (await connection.jetstreamManager()).streams.add({ name: "rooms", subjects: ["rooms.*"] });
  const stream = connection.jetstream({ timeout: 60_000 });
  return {
    children: [broker.child],
    dir: broker.storeDir,
    open: async () => {},
    append: (room, body) => stream.publish(`rooms.${room}`, body),
    async read(room, count) {
      if (count === 0) return [];
      const returning = await broker.connect({ noAsyncTraces: true });
      const consumer = await returning
        .jetstream()
        .consumers.get("rooms", { filterSubjects: `rooms.${room}` });
      const bodies = [];
      let consuming;
      await new Promise((done) => {
        const callback = ({ data }) => bodies.push(data) === count && done();
        consuming = consumer.consume({ max_messages: 5000, callback });
      });
      (await consuming).stop();
      await returning.close();
      return bodies;
    },
  };
}
