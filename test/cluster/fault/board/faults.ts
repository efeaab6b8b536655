import { leaderOf } from "./brokers.js";
import { BUCKET_STREAM, INTAKE_STREAM } from "./workload.js";

const TARGETS = [BUCKET_STREAM, INTAKE_STREAM];

/**
 * Each fault chooses its target in a World, and gives {strike, cure}. The callers must get on between the two.
 * `sparesBrokers` says that the cluster itself stays healthy.
 */
export const FAULTS = {
  "kill a replica"({ boards, random }) {
    const replica = random.pick(boards);
    return { sparesBrokers: true, strike: () => replica.child.kill(), cure: () => replica.start() };
  },

  async "kill a stream's leader"({ cluster, random }) {
    const leader = await leaderOf(cluster, random.pick(TARGETS));
    return { strike: () => leader.kill(), cure: () => leader.start() };
  },

  /** It thaws believing that it still leads, with the requests of its time away waiting for it. */
  async "freeze a broker"({ cluster, random }) {
    const { child } = await leaderOf(cluster, random.pick(TARGETS));
    return { strike: () => child.signal("SIGSTOP"), cure: () => child.signal("SIGCONT") };
  },

  async "cut a link"({ cluster, uplinks, random }) {
    const leader = cluster.servers.indexOf(await leaderOf(cluster, random.pick(TARGETS)));
    const [follower, proxies] = [(leader + 1 + random.below(2)) % 3, random.pick(uplinks)];
    return random.pick([
      { strike: () => cluster.cut(leader), cure: () => cluster.mend() },
      { strike: () => cluster.cut(leader, follower), cure: () => cluster.mend() },
      {
        sparesBrokers: true,
        strike: () => proxies.map((proxy) => proxy.cut()),
        cure: () => proxies.map((proxy) => proxy.mend()),
      },
    ]);
  },

  "stop all brokers"({ cluster: { servers } }) {
    const strike = async () => {
      await Promise.all(servers.map((server) => server.kill()));
      await Promise.all(servers.map((server) => server.start()));
    };
    return { strike, cure: () => {} };
  },
};
