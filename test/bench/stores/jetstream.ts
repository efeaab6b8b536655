import { startCluster } from "../../support/nats-cluster.js";
import { startNats } from "../../support/nats-server.js";

/** A lone broker, or a cluster with a broker for each copy. */
export async function startBrokers(scope, { copies = 1, ...options } = {}) {
  if (copies === 1) return [await startNats(scope, options)];
  return (await startCluster(scope, { size: copies, ...options })).servers;
}

/** One stream with a subject for each room, and one pipelined publish for each message. */
export async function startJetStream(scope, { flushed = true, copies = 1, bin } = {}) {
  const brokers = await startBrokers(scope, { sync: flushed, copies, bin });
  const [broker] = brokers;
  const connection = await broker.connect({ noAsyncTraces: true });
  await (await connection.jetstreamManager()).streams.add({
    name: "rooms",
    subjects: ["rooms.*"],
    num_replicas: copies,
  });
  const stream = connection.jetstream({ timeout: 60_000 });
  return {
    children: brokers.map(({ child }) => child),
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
