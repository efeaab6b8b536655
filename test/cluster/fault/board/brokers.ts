import { until } from "../../support.js";

/** A conf line that has a broker report on itself, at a free loopback port. */
export const MONITORED = 'http: "127.0.0.1:-1"';
export const STREAMS_PAGE = "jsz?streams=true&raft=true";

const REPORT_MS_MAX = 5000;
/** A broker can go on listing an idle consumer that it dropped during an election. That harms no stream. */
const ORPHANED_CONSUMER = /^JetStream consumer .* consumer not found$/;

/** A page of a broker's reports on itself, such as "healthz". */
export async function reportOf({ child }, page) {
  const [, address] = await child.printed(/Starting http monitor on (\S+)/);
  return (await fetch(`http://${address}/${page}`, { signal: AbortSignal.timeout(REPORT_MS_MAX) })).json();
}

/**
 * Waits until the cluster could bear another fault. /healthz alone does not show that, since a broker that
 * hears nothing from a leader may still take itself to be current.
 */
export function healed({ servers }) {
  return until("the brokers have healed", async () => {
    for (const [index, server] of servers.entries()) {
      const { status, error } = await reportOf(server, "healthz");
      if (status !== "ok" && !ORPHANED_CONSUMER.test(error))
        throw new Error(`n${index} is not healthy: ${error}`);
      const { routes } = await reportOf(server, "routez");
      const peers = new Set(routes.map((route) => route.remote_id));
      if (peers.size < servers.length - 1) throw new Error(`n${index} lacks a route`);
    }
    const reports = await Promise.all(servers.map(streamsOn));
    for (const name of namesIn(reports)) {
      const groups = reports.map((report) => report.get(name)?.cluster);
      const leading = groups.find((group, index) => group?.leader === `n${index}`);
      if (!leading || groups.some((group) => group?.leader !== leading.leader)) {
        throw new Error(`the brokers do not agree on a leader of ${name}`);
      }
      if (leading.replicas.filter(({ current }) => current).length < servers.length - 1) {
        throw new Error(`a copy of ${name} is behind`);
      }
    }
    return true;
  });
}

export function leaderOf({ servers }, stream) {
  return until(`${stream} has a leader`, async () => {
    const reports = await Promise.all(servers.map(streamsOn));
    return servers.find((_, index) => reports[index].get(stream).cluster.leader === `n${index}`);
  });
}

/** How many times a stream has got a new leader. */
export function electionsOf({ servers }, stream) {
  return logLines(servers).filter((line) => line.includes("new stream leader") && line.includes(stream))
    .length;
}

/** A broker that logs one of these has given up on its copy of a stream. */
export function criticalErrors({ servers }) {
  return logLines(servers).filter((line) => /critical write error/i.test(line));
}

/**
 * What each broker holds of each stream, by stream, once they agree or have had ample time to. Callers only
 * ever hear from a leader, so a follower that has drifted would otherwise go unseen until it leads.
 */
export async function settledCopies({ servers }) {
  let copies;
  await until("the copies agree", async () => {
    const reports = await Promise.all(servers.map(streamsOn));
    copies = Object.fromEntries(
      namesIn(reports).map((name) => [name, reports.map((report) => describe(report.get(name)?.state))]),
    );
    return Object.values(copies).every((states) => new Set(states).size === 1);
  }).catch((error) => copies ?? Promise.reject(error));
  return copies;
}

async function streamsOn(server) {
  const { account_details } = await reportOf(server, STREAMS_PAGE);
  const streams = account_details.flatMap((account) => account.stream_detail ?? []);
  return new Map(streams.map((stream) => [stream.name, stream]));
}

/** Postroom's streams, without the one that showed the new cluster to be ready. */
function namesIn(reports) {
  const names = new Set(reports.flatMap((report) => [...report.keys()]));
  return [...names].filter((name) => name.includes("postroom"));
}

function describe(state) {
  return state ? `${state.messages} messages, ${state.bytes} bytes, to ${state.last_seq}` : "nothing";
}

function logLines(servers) {
  return servers.flatMap(({ log }) => log.split("\n"));
}
