import { API_CODE, failedWith } from "@postroom/broker/error";
import type { Broker } from "@postroom/broker/exchange";
import { StreamStamp } from "@postroom/broker/jetstream/stamp";
import {
  alignStream,
  createStream,
  findStream,
  type StreamConfig,
  type StreamInfo,
} from "@postroom/broker/jetstream/streams";
import { PLACE_WINDOW_NS } from "@postroom/broker/jetstream/writes";
import { StartupError } from "@postroom/shared/startup-error";
import { checkFormat, stampOf } from "@postroom/store/format";
import { type UpgradePlan, upgrade } from "@postroom/store/upgrade";
import type { ChatConf } from "../../conf.js";
import { CHAT_FORMAT } from "../layout/format.js";
import { RECORDS_KEPT, type Subjects } from "./subjects.js";

const pagesConfig = (subjects: Subjects): StreamConfig => ({
  name: subjects.pageStream,
  subjects: [subjects.page],
});
const logConfig = (subjects: Subjects): StreamConfig => ({
  name: subjects.logStream,
  subjects: [`${subjects.log}.>`],
  max_msgs_per_subject: RECORDS_KEPT,
  republish: { src: `${subjects.log}.>`, dest: `${subjects.news}.>`, headers_only: true },
});

export interface Preparation {
  /** False if the streams must be there already. */
  readonly mayCreate: boolean;
  /** How the log is upgraded. Its steps may write to both streams. */
  readonly plan: UpgradePlan<Broker>;
}

/** Creates the streams, or brings them to this release's format and in line with the conf. */
export async function prepareStreams(
  broker: Broker,
  subjects: Subjects,
  conf: ChatConf,
  { mayCreate, plan }: Preparation,
): Promise<void> {
  try {
    const records = await checkedStream(broker, subjects.logStream);
    const pages = await checkedStream(broker, subjects.pageStream);
    if (!records && !mayCreate) throw new Error(`the stream ${subjects.logStream} is not there`);
    // The pages' stream is made first. A new one under an old log would reuse numbers that rooms point to.
    if (records && !pages)
      throw new Error(`the stream ${subjects.pageStream} is gone, and ${subjects.logStream} needs it`);
    for (const found of [records, pages]) if (found) checkNewBound(conf.stream_bytes_max, found);
    await prepare(broker, conf, pagesConfig(subjects), pages);
    await prepare(broker, conf, logConfig(subjects), records);
    await upgrade(new StreamStamp(broker, subjects.pageStream), CHAT_FORMAT, broker, { log: plan.log });
    await upgrade(new StreamStamp(broker, subjects.logStream), CHAT_FORMAT, broker, plan);
  } catch (error) {
    const refuse = (row: "nats_replicas" | "stream_bytes_max", problem: string): StartupError =>
      new StartupError(`chat-store cannot make its streams with ${row} ${conf[row]}: ${problem}`);
    const { noJetStream, noCluster, subjectsOverlap, maxBytesRequired, maxBytesTooHigh } = API_CODE;
    if (failedWith(error, noJetStream, noCluster, subjectsOverlap))
      throw refuse("nats_replicas", error.detail);
    if (failedWith(error, maxBytesRequired, maxBytesTooHigh, "storageFull"))
      throw refuse("stream_bytes_max", error.detail);
    throw error;
  }
}

/** Throws unless the stream has a leader, and a StartupError if a newer release has upgraded it. */
export async function requireStream(broker: Broker, name: string): Promise<StreamInfo> {
  const info = await checkedStream(broker, name);
  if (!info) throw new Error(`the stream ${name} is gone`);
  return info;
}

/** Undefined if there is no such stream. Throws a StartupError if this release cannot read its format. */
export async function checkedStream(broker: Broker, name: string): Promise<StreamInfo | undefined> {
  const info = await findStream(broker, name);
  if (info) checkFormat(CHAT_FORMAT, info.config.description ?? "", `the stream ${name}`);
  return info;
}

/** The number of copies is raised and never lowered. A bound that the conf does not set is left as it is. */
export async function prepare(
  broker: Broker,
  conf: ChatConf,
  own: StreamConfig,
  found: StreamInfo | undefined,
): Promise<void> {
  const settings = {
    num_replicas: Math.max(conf.nats_replicas, found?.config.num_replicas ?? 0),
    // At its bound a stream must refuse. The default would make room by deleting history.
    discard: "new",
    duplicate_window: PLACE_WINDOW_NS,
    ...(conf.stream_bytes_max > 0 && { max_bytes: conf.stream_bytes_max }),
  } as const;
  if (found) await alignStream(broker, found, settings);
  else
    await createStream(broker, { ...own, ...settings, description: stampOf(CHAT_FORMAT), storage: "file" });
}

/**
 * A broker deletes a stream's oldest messages to meet a lowered bound, whatever its discard policy. Other
 * replicas may be writing meanwhile, so a bound is lowered only to well above what is stored.
 */
export function checkNewBound(bytesMax: number, { config, state }: StreamInfo): void {
  const { max_bytes: bound = -1, name } = config;
  if (bytesMax === 0 || (bound > 0 && bytesMax >= bound) || bytesMax >= 2 * state.bytes) return;
  throw new StartupError(
    `stream_bytes_max is ${bytesMax}, but the stream ${name} holds ${state.bytes} bytes; a new or lower bound must be at least twice that`,
  );
}
