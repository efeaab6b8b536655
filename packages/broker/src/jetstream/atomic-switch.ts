import { type Broker, jsonOf, type Outgoing } from "../exchange.js";
import { ATOMIC_VERSION, isAtLeast } from "../version.js";
import { alignStream, type StreamInfo, streamInfo } from "./streams.js";

const SURVEY_PAUSE_MS = 10_000;
/** Every broker answers this, for any account, with its name and version. */
const SURVEY: Outgoing = { subject: "$SYS.REQ.ACCOUNT.PING.STATZ", data: '{"include_unused":true}' };

export function leaderKnowsBatches({ config }: StreamInfo): boolean {
  return isAtLeast(config.metadata?.["_nats.ver"] ?? "", ATOMIC_VERSION);
}

/** Sets a stream's allow_atomic once every broker with a copy knows it. Any of them may be the next leader. */
export class AtomicSwitch {
  #nextSurveyMs = 0;

  /** Says whether it has set it. Never throws, and does nothing if it has tried lately. */
  async tryOn(broker: Broker, { config, cluster }: StreamInfo): Promise<boolean> {
    if (performance.now() < this.#nextSurveyMs) return false;
    this.#nextSurveyMs = performance.now() + SURVEY_PAUSE_MS;
    try {
      await confirmVersions(broker, new Set(cluster?.replicas?.map(({ name }) => name)));
      const info = await streamInfo(broker, config.name);
      if (info) await alignStream(broker, info, { allow_atomic: true });
      return info !== undefined;
    } catch {
      return false;
    }
  }
}

/** Throws unless each of the brokers named says that it is new enough. */
async function confirmVersions(broker: Broker, unconfirmed: Set<string>): Promise<void> {
  if (unconfirmed.size === 0) return;
  await broker.exchange({
    requests: [SURVEY],
    optional: true,
    receive(reply) {
      const { name, ver } = jsonOf<{ server: { name: string; ver: string } }>(reply).server;
      if (isAtLeast(ver, ATOMIC_VERSION)) unconfirmed.delete(name);
      return unconfirmed.size === 0;
    },
  });
}
