import {
  ErrorCode,
  type MsgRequest,
  NatsError,
  type StoredMsg,
  type StreamConfig,
  type StreamInfo,
} from "nats";
import { Unheard, untilHeard } from "./exchange.js";
import type { Broker } from "./link.js";

const STREAM_NOT_FOUND = 10059;
const MESSAGE_NOT_FOUND = 10037;

/** The settings of a stream that follow the conf. */
export type Bounds = Pick<StreamConfig, "max_age" | "max_bytes" | "num_replicas">;

export function apiErrorOf(error: unknown): number | undefined {
  return error instanceof NatsError ? error.api_error?.err_code : undefined;
}

/** Undefined if there is no such stream. Only a stream's leader is believed. */
export function streamInfo(broker: Broker, name: string): Promise<StreamInfo | undefined> {
  const ask = (): Promise<StreamInfo | undefined> =>
    untilHeard(broker, async () => {
      const info = await unless(STREAM_NOT_FOUND, broker.manager.streams.info(name));
      if (info?.cluster?.name && !info.cluster.leader) throw new Unheard(`the stream ${name} has no leader`);
      return info;
    });
  // A cluster drops a request for a stream that another replica is making just then.
  return ask().catch((error: unknown) => (isTimeout(broker, error) ? ask() : Promise.reject(error)));
}

/** Of replicas that make a stream at once, only one may get an answer. The others find it there. */
export async function createStream(broker: Broker, config: Partial<StreamConfig>): Promise<StreamInfo> {
  try {
    return await broker.manager.streams.add(config);
  } catch (error) {
    broker.lost.throwIfAborted();
    return (await streamInfo(broker, config.name ?? "")) ?? Promise.reject(error);
  }
}

/** Asks the stream's leader, since a direct get may be answered by a follower that lags. */
export function findMessage(
  { manager }: Broker,
  stream: string,
  query: MsgRequest | { seq: number; next_by_subj: string },
): Promise<StoredMsg | undefined> {
  return unless(MESSAGE_NOT_FOUND, manager.streams.getMessage(stream, query));
}

/** Changes a stream's settings where they differ. Opening a stream never does that by itself. */
export async function alignStream(
  broker: Broker,
  { config }: StreamInfo,
  wanted: Partial<StreamConfig>,
): Promise<void> {
  if (Object.entries(wanted).every(([name, value]) => config[name as keyof StreamConfig] === value)) return;
  // The window may not outlast max_age, and 0 has the broker choose it again.
  await broker.manager.streams.update(config.name, { ...wanted, duplicate_window: 0 });
}

async function unless<T>(absent: number, request: Promise<T>): Promise<T | undefined> {
  try {
    return await request;
  } catch (error) {
    if (apiErrorOf(error) === absent) return undefined;
    throw error;
  }
}

function isTimeout({ lost }: Broker, error: unknown): boolean {
  return !lost.aborted && error instanceof NatsError && error.code === ErrorCode.Timeout;
}
