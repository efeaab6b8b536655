import { until } from "../../support.js";
import { chunkSent } from "./uplink.js";

/**
 * Each fault chooses its target in a World, and gives {strike, cure, refusing, afterwards}. Between strike and
 * cure, each replica in `refusing` must refuse a write by name, and unless that is all of them the callers must
 * get on. `afterwards` runs once service is back.
 */
export const FAULTS = {
  "kill a replica"({ chats, random }) {
    const replica = random.pick(chats);
    return { strike: () => replica.child.kill(), cure: () => replica.start() };
  },

  /** It may hold locks and a group's rooms, and it thaws with the calls of its time away waiting for it. */
  "freeze a replica"({ chats, random }) {
    const { child } = random.pick(chats);
    return { strike: () => child.signal("SIGSTOP"), cure: () => child.signal("SIGCONT") };
  },

  /** If the answers are held first, commits land that the replica never hears of. */
  "cut a replica off"({ chats, uplinks, random }) {
    const index = random.below(chats.length);
    const holdsAnswers = random.below(2) === 0;
    const strike = async () => {
      if (holdsAnswers) await holdAnswers(uplinks[index]);
      for (const proxy of uplinks[index]) proxy.cut();
    };
    return { strike, cure: () => uplinks[index].map((proxy) => proxy.mend()), refusing: [chats[index]] };
  },

  "kill the primary"({ chats, cluster: { primary } }) {
    return { strike: () => primary.kill(), cure: () => primary.start(), refusing: chats };
  },

  /** It thaws to run statements whose senders have given up on them. */
  "freeze the primary"({ chats, cluster: { primary } }) {
    return { strike: () => primary.freeze(), cure: () => primary.thaw(), refusing: chats };
  },

  "kill a standby"({ cluster, random }) {
    const standby = random.pick(cluster.standbys);
    return { strike: () => standby.kill(), cure: () => standby.start() };
  },

  "freeze a standby"({ cluster, random }) {
    const standby = random.pick(cluster.standbys);
    return { strike: () => standby.freeze(), cure: () => standby.thaw() };
  },

  /** The primary holds commits that nobody confirms, until the standbys come back. */
  "freeze both standbys"({ chats, cluster: { standbys } }) {
    return {
      strike: () => standbys.map((standby) => standby.freeze()),
      cure: () => standbys.map((standby) => standby.thaw()),
      refusing: chats,
    };
  },

  /**
   * None, one or both of the standbys die first. With one, the other alone has the latest commits. With both, the
   * primary dies with commits that it alone has, and that must not have been answered.
   */
  "promote a standby"({ chats, cluster, random }) {
    const former = cluster.primary;
    const behind = random.shuffled(cluster.standbys).slice(0, random.below(3));
    return {
      async strike() {
        await Promise.all(behind.map((standby) => standby.kill()));
        if (behind.length > 0) await walGrows(former);
        await former.kill();
      },
      async cure() {
        await Promise.all(behind.map((standby) => standby.start()));
        await cluster.promote(await cluster.furthestStandby());
      },
      afterwards: () => cluster.rejoin(former),
      refusing: chats,
    };
  },
};

/** Returns when the replica has sent something more, to which it will have no answer. */
function holdAnswers(proxies) {
  for (const proxy of proxies) proxy.holdAnswers();
  return chunkSent(proxies);
}

async function walGrows(server) {
  const end = async () => (await server.query("select pg_current_wal_flush_lsn() as lsn"))[0].lsn;
  const before = await end();
  await until("the primary flushes more", async () => (await end()) !== before);
}
