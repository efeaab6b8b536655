import { STREAMS, until } from "../support.js";

/** A conf line that has a broker report on itself, at a free loopback port. */
export const MONITORED = 'http: "127.0.0.1:-1"';

const REPORT_MS_MAX = 5000;

/**
 * What each broker holds of each stream, by stream, once they agree or have had ample time to. Callers only
 * ever hear from a leader, so a follower that has drifted would otherwise go unseen until it leads.
 */
export async function settledCopies(cluster) {
  let copies;
  await until("the copies agree", async () => {
    const reports = await Promise.all(cluster.servers.map(streamsOn));
    copies = Object.fromEntries(
      STREAMS.map((stream) => [stream, reports.map((report) => report.get(stream))]),
    );
    return Object.values(copies).every((states) => new Set(states).size === 1);
  }).catch((error) => copies ?? Promise.reject(error));
  return copies;
}

/** A broker's own report on JetStream. */
export async function reportOf({ child }) {
  const [, address] = await child.printed(/Starting http monitor on (\S+)/);
  const signal = AbortSignal.timeout(REPORT_MS_MAX);
  return (await fetch(`http://${address}/jsz?streams=true&raft=true`, { signal })).json();
}

async function streamsOn(server) {
  const { account_details } = await reportOf(server);
  return new Map(
    account_details
      .flatMap((account) => account.stream_detail ?? [])
      .map(({ name, state }) => [
        name,
        `${state.messages} messages, ${state.bytes} bytes, to ${state.last_seq}`,
      ]),
  );
}
