import { isDeepStrictEqual } from "node:util";
import { API_CODE, BrokerError, failedWith, fromApiError } from "../error.js";
import { type Broker, untilHeard } from "../exchange.js";
import { apiRequest, ask, askUntil, type Reply } from "./api.js";

/** The settings that Postroom sets or reads, under JetStream's names. Times are in nanoseconds. */
export interface StreamSettings {
  readonly description?: string;
  readonly metadata?: Readonly<Record<string, string>>;
  readonly subjects?: readonly string[];
  readonly storage?: "file";
  readonly discard?: "old" | "new";
  readonly num_replicas?: number;
  readonly max_age?: number;
  readonly max_bytes?: number;
  readonly max_msgs_per_subject?: number;
  readonly duplicate_window?: number;
  readonly no_ack?: boolean;
  readonly deny_delete?: boolean;
  readonly allow_atomic?: boolean;
  readonly allow_direct?: boolean;
  readonly allow_rollup_hdrs?: boolean;
}

export interface StreamConfig extends StreamSettings {
  readonly name: string;
}

export interface StreamInfo {
  readonly config: StreamConfig;
  readonly created: string;
  readonly state: {
    readonly messages: number;
    readonly bytes: number;
    readonly first_seq: number;
    readonly last_seq: number;
    readonly last_ts: string;
  };
  /** A lone broker names no cluster. `replicas` are the brokers with a copy, beside the leader. */
  readonly cluster?: {
    readonly name?: string;
    readonly leader?: string;
    readonly replicas?: ReadonlyArray<{ readonly name: string }>;
  };
}

/** The stream as its leader knows it, as of the seq `seqMin` or later. Undefined if there is no such stream. */
export function streamInfo(broker: Broker, name: string, seqMin = 0): Promise<StreamInfo | undefined> {
  const sound = ({ state, error }: Reply<StreamInfo>): boolean => {
    if (state) return state.last_seq >= seqMin;
    return error?.err_code === API_CODE.noStream || (seqMin === 0 && !broker.clustered);
  };
  return untilHeard(broker, async () => {
    const reply = await askUntil(broker, apiRequest(`STREAM.INFO.${name}`, {}), sound);
    if (reply.error?.err_code === API_CODE.noStream) return undefined;
    if (reply.error) throw fromApiError(reply.error);
    if (reply.cluster?.name && !reply.cluster.leader)
      throw new BrokerError(`the stream ${name} has no leader`, "unheard");
    return reply as StreamInfo;
  });
}

/** As `streamInfo`, for a stream that another replica may be making: a cluster drops a request just then. */
export function findStream(broker: Broker, name: string): Promise<StreamInfo | undefined> {
  return streamInfo(broker, name).catch((error: unknown) =>
    failedWith(error, "unanswered") ? streamInfo(broker, name) : Promise.reject(error),
  );
}

/** Of replicas that make a stream at once, only one may get an answer. The others find it there. */
export async function createStream(broker: Broker, config: StreamConfig): Promise<StreamInfo> {
  try {
    return await ask<StreamInfo>(broker, apiRequest(`STREAM.CREATE.${config.name}`, config));
  } catch (error) {
    if (failedWith(error, "unsent", "disconnected")) throw error;
    return (await findStream(broker, config.name)) ?? Promise.reject(error);
  }
}

/** Changes a stream's settings where they differ, and keeps all the others. */
export async function alignStream(
  broker: Broker,
  { config }: StreamInfo,
  wanted: StreamSettings,
): Promise<void> {
  const changed = { ...config, ...wanted };
  if (!isDeepStrictEqual(changed, config))
    await ask(broker, apiRequest(`STREAM.UPDATE.${config.name}`, changed));
}

export async function deleteStream(broker: Broker, stream: string): Promise<void> {
  await ask(broker, { subject: `$JS.API.STREAM.DELETE.${stream}` });
}

/** Removes every message before `seq`. */
export async function purgeBefore(broker: Broker, stream: string, seq: number): Promise<void> {
  await ask(broker, apiRequest(`STREAM.PURGE.${stream}`, { seq }));
}

/** The names of the account's streams. */
export async function streamNames(broker: Broker): Promise<string[]> {
  const names: string[] = [];
  for (;;) {
    const request = apiRequest("STREAM.NAMES", { offset: names.length });
    const { streams, total } = await ask<{ streams: string[] | null; total: number }>(broker, request);
    names.push(...(streams ?? []));
    if (!streams?.length || names.length >= total) return names;
  }
}
