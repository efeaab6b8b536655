import { STREAMS, until } from "../support.js";

/**
 * Each fault starts itself and gives its cure. `world` is {cluster, manager, replicas, uplinks, random}, where
 * `uplinks` has, for each replica, its proxies to the brokers. Appends must go on before the cure.
 */
export const FAULTS = {
  async "kill a replica"({ replicas, random }) {
    const replica = random.pick(replicas);
    await replica.child.kill();
    return () => replica.start();
  },

  async "kill a stream's leader"(world) {
    const leader = await leaderOf(world, world.random.pick([STREAMS[0], ...STREAMS]));
    await leader.kill();
    return () => leader.start();
  },

  /** It thaws believing that it still leads, with the requests of its time away waiting for it. */
  async "freeze a broker"(world) {
    const { child } = await leaderOf(world, world.random.pick([STREAMS[0], ...STREAMS]));
    child.signal("SIGSTOP");
    return () => child.signal("SIGCONT");
  },

  async "cut a link"(world) {
    const { cluster, uplinks, random } = world;
    const leader = cluster.servers.indexOf(await leaderOf(world, STREAMS[0]));
    const [follower, proxies] = [(leader + 1 + random.below(2)) % 3, random.pick(uplinks)];
    const cuts = [
      () => cluster.cut(leader),
      () => cluster.cut(leader, follower),
      () => proxies.map((proxy) => proxy.cut()),
    ];
    random.pick(cuts)();
    return () => {
      cluster.mend();
      for (const proxy of proxies) proxy.mend();
    };
  },

  async "stop all brokers"({ cluster }) {
    await Promise.all(cluster.servers.map((server) => server.kill()));
    await Promise.all(cluster.servers.map((server) => server.start()));
    return () => {};
  },
};

function leaderOf({ cluster, manager }, stream) {
  return until(`${stream} has a leader`, async () => {
    const { leader } = (await manager.streams.info(stream)).cluster;
    return leader && cluster.named(leader);
  });
}
