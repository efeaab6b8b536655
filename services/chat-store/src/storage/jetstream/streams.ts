import { StartupError } from "@postroom/shared/startup-error";
import { checkFormat, stampOf } from "@postroom/store/format";
import { CHAT_FORMAT } from "../layout/format.js";
import type { JetStreamApi } from "./api.js";
import { API_CODE, failedWith } from "./broker-error.js";
import { FEED, LOG, LOG_STREAM, PAGE_STREAM, PAGE_SUBJECT, RECORDS_KEPT } from "./subjects.js";

/** Answers that waiting will not change. */
const LASTING = [API_CODE.noJetStream, API_CODE.noCluster, API_CODE.subjectsTaken];

const PAGES = { name: PAGE_STREAM, subjects: [PAGE_SUBJECT] };
const RECORDS = {
  name: LOG_STREAM,
  subjects: [`${LOG}.>`],
  max_msgs_per_subject: RECORDS_KEPT,
  republish: { src: `${LOG}.>`, dest: `${FEED}.>`, headers_only: true },
};

interface StreamConfig {
  readonly description?: string;
  readonly num_replicas: number;
}

/** Creates the streams, or checks their format. The number of copies is raised to `replicas`, never lowered. */
export async function ensureStreams(api: JetStreamApi, replicas: number): Promise<void> {
  const ensure = async (wanted: { name: string }, found: StreamConfig | undefined): Promise<void> => {
    if (!found) {
      const own = { description: stampOf(CHAT_FORMAT), storage: "file", num_replicas: replicas };
      await api.call("CREATE", wanted.name, { ...wanted, ...own });
    } else if (found.num_replicas < replicas) {
      await api.call("UPDATE", wanted.name, { ...found, num_replicas: replicas });
    }
  };
  try {
    const records = await configOf(api, LOG_STREAM);
    const pages = await configOf(api, PAGE_STREAM);
    // The pages' stream is made first. A new one under an old log would reuse numbers that rooms point to.
    if (records && !pages) throw new Error(`the stream ${PAGE_STREAM} is gone, and ${LOG_STREAM} needs it`);
    await ensure(PAGES, pages);
    await ensure(RECORDS, records);
  } catch (error) {
    if (!failedWith(error, ...LASTING)) throw error;
    throw new StartupError(
      `chat-store cannot make its streams with nats_replicas ${replicas}: ${error.detail}`,
    );
  }
}

async function configOf(api: JetStreamApi, stream: string): Promise<StreamConfig | undefined> {
  try {
    const { config } = await api.call<{ config: StreamConfig }>("INFO", stream, {});
    checkFormat(CHAT_FORMAT, config.description ?? "", `the stream ${stream}`);
    return config;
  } catch (error) {
    if (failedWith(error, API_CODE.noStream)) return undefined;
    throw error;
  }
}
