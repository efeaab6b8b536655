import type { Broker } from "@postroom/broker/exchange";
import { nanos } from "@postroom/broker/jetstream/api";
import {
  alignStream,
  type StreamConfig,
  type StreamInfo,
  type StreamSettings,
} from "@postroom/broker/jetstream/streams";
import { PLACE_WINDOW_NS } from "@postroom/broker/jetstream/writes";
import { checkFormat, type Format, stampOf } from "@postroom/store/format";
import type { BoardConf } from "../../conf.js";

/** A bucket carries its stamp as its description. */
export const KV_FORMAT: Format = { name: "postroom-board-kv", version: 3 };

/** Its name is no session's bucket. */
export const HEADS_BUCKET = "postroom-boards";

/** The max_age of a bucket that has had tasks. It is more than retention_seconds can be. */
export const AGELESS_NS = 9.1e18;
export const DELETION_HEADER = "KV-Operation";

export const streamOf = (bucket: string): string => `KV_${bucket}`;
export const subjectOf = (bucket: string, key: string): string => `$KV.${bucket}.${key}`;

/**
 * A session's name as part of a bucket's name, and as one token of a subject. Neither may hold a dot, so a
 * name with one is marked by a leading "=", and has each character but letters and digits as "_" and its hex.
 */
export function tokenOf(session: string): string {
  if (/^[\w-]+$/.test(session)) return session;
  return `=${session.replace(/[^a-z0-9]/gi, (char) => `_${char.charCodeAt(0).toString(16)}`)}`;
}

export function sessionOfToken(token: string): string {
  if (!token.startsWith("=")) return token;
  return token.slice(1).replace(/_(..)/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
}

/** A bucket's name cannot hold "=" either, so "postroom-board_" stands for "postroom-board-=". */
export function bucketOf(session: string): string {
  return `postroom-board-${tokenOf(session)}`.replace("-=", "_");
}

/** Undefined for a stream that is no session's bucket. */
export function sessionOfStream(stream: string): string | undefined {
  const [, separator, rest = ""] = /^KV_postroom-board([-_])(.+)$/.exec(stream) ?? [];
  return separator && sessionOfToken(separator === "_" ? `=${rest}` : rest);
}

/** The settings that keep a stream's messages for retention_seconds. Its window may not outlast them. */
export function retention(conf: BoardConf): StreamSettings {
  const maxAge = nanos(conf.retention_seconds * 1000);
  return {
    max_age: maxAge,
    duplicate_window: Math.min(PLACE_WINDOW_NS, maxAge),
    num_replicas: conf.nats_replicas,
    discard: "old",
  };
}

export function sessionSettings(conf: BoardConf): StreamSettings {
  return { ...retention(conf), max_bytes: conf.retention_bytes_max };
}

/**
 * For how long after a write its writer may take it that the bucket has not been replaced, and send the next
 * without reading the lease note. No bucket is deleted so soon after its last write.
 */
export function trustMs({ nats_timeout_ms, retention_seconds }: BoardConf): number {
  return Math.min(nats_timeout_ms / 8, (retention_seconds * 1000) / 2);
}

/** The stream that any NATS client recognises as a KV bucket. */
export function bucketConfig(bucket: string, settings: StreamSettings): StreamConfig {
  return {
    name: streamOf(bucket),
    description: stampOf(KV_FORMAT),
    subjects: [subjectOf(bucket, ">")],
    storage: "file",
    max_msgs_per_subject: 1,
    allow_rollup_hdrs: true,
    allow_direct: true,
    deny_delete: true,
    ...settings,
  };
}

/** Refuses a bucket that a newer release has upgraded. One with no stamp was made by hand. */
export function checkBucket({ config }: StreamInfo): void {
  if (config.description) checkFormat(KV_FORMAT, config.description, `the stream ${config.name}`);
}

/** Brings an existing bucket in line with the conf, and to this release's format. */
export async function adoptBucket(broker: Broker, info: StreamInfo, settings: StreamSettings): Promise<void> {
  checkBucket(info);
  const ageless = info.config.max_age === AGELESS_NS && { max_age: AGELESS_NS };
  await alignStream(broker, info, { ...settings, ...ageless, description: stampOf(KV_FORMAT) });
}
