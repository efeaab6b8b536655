import { checkFormat, stampOf } from "@postroom/server/format";
import { StartupError } from "@postroom/shared/startup-error";
import { CHAT_FORMAT } from "../layout/format.js";
import { BrokerError, type JetStreamApi } from "./api.js";
import { FEED, LOG, LOG_STREAM, PAGE_STREAM, PAGE_SUBJECT, RECORDS_KEPT } from "./subjects.js";

const NO_STREAM = 10059;
/** Answers that waiting will not change: no JetStream for the account, no cluster, subjects taken. */
const LASTING = [10039, 10074, 10065];

const STREAMS = [
  {
    name: LOG_STREAM,
    subjects: [`${LOG}.>`],
    max_msgs_per_subject: RECORDS_KEPT,
    republish: { src: `${LOG}.>`, dest: `${FEED}.>`, headers_only: true },
  },
  { name: PAGE_STREAM, subjects: [PAGE_SUBJECT] },
];

interface StreamConfig {
  readonly description?: string;
  readonly num_replicas: number;
}

/** Creates the streams, or checks their format. The number of copies is raised to `replicas`, never lowered. */
export async function ensureStreams(api: JetStreamApi, replicas: number): Promise<void> {
  for (const stream of STREAMS) {
    try {
      const config = await configOf(api, stream.name);
      if (!config) {
        const own = { description: stampOf(CHAT_FORMAT), storage: "file", num_replicas: replicas };
        await api.call("CREATE", stream.name, { ...stream, ...own });
        continue;
      }
      checkFormat(CHAT_FORMAT, config.description ?? "", `the stream ${stream.name}`);
      if (config.num_replicas < replicas)
        await api.call("UPDATE", stream.name, { ...config, num_replicas: replicas });
    } catch (error) {
      if (!(error instanceof BrokerError && LASTING.includes(error.apiCode ?? 0))) throw error;
      throw new StartupError(
        `the broker refuses the stream ${stream.name} with nats_replicas ${replicas}: ${error.detail}`,
      );
    }
  }
}

async function configOf(api: JetStreamApi, stream: string): Promise<StreamConfig | undefined> {
  try {
    return (await api.call<{ config: StreamConfig }>("INFO", stream, {})).config;
  } catch (error) {
    if (error instanceof BrokerError && error.apiCode === NO_STREAM) return undefined;
    throw error;
  }
}
