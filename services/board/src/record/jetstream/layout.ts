import { checkFormat, type Format, stampOf } from "@postroom/store/format";
import { DiscardPolicy, nanos, StorageType, type StreamConfig, type StreamInfo } from "nats";
import type { Broker } from "../../broker/link.js";
import { alignStream, type Bounds } from "../../broker/streams.js";
import type { BoardConf } from "../../conf.js";

/** A bucket carries its stamp as its description. */
export const KV_FORMAT: Format = { name: "postroom-board-kv", version: 1 };

export const SESSION_BUCKET_PREFIX = "postroom-board-";
/** Its name is no session's bucket. */
export const HEADS_BUCKET = "postroom-boards";

export const streamOf = (bucket: string): string => `KV_${bucket}`;
export const subjectOf = (bucket: string, key: string): string => `$KV.${bucket}.${key}`;

export function sessionBounds(conf: BoardConf): Bounds {
  return {
    max_age: nanos(conf.retention_seconds * 1000),
    max_bytes: conf.retention_bytes_max,
    num_replicas: conf.nats_replicas,
  };
}

/** What the board needs of a bucket, whoever made it. A plain one would refuse new keys when it is full. */
function bucketSettings(bounds: Partial<Bounds>): Partial<StreamConfig> {
  return { ...bounds, description: stampOf(KV_FORMAT), discard: DiscardPolicy.Old };
}

/** The stream that any NATS client recognises as a KV bucket. */
export function bucketConfig(bucket: string, bounds: Partial<Bounds>): Partial<StreamConfig> {
  return {
    name: streamOf(bucket),
    subjects: [subjectOf(bucket, ">")],
    storage: StorageType.File,
    max_msgs_per_subject: 1,
    allow_rollup_hdrs: true,
    allow_direct: true,
    deny_delete: true,
    ...bucketSettings(bounds),
  };
}

/** Checks an existing bucket's format and brings it in line with the conf. One with no stamp was made by hand. */
export async function adoptBucket(broker: Broker, info: StreamInfo, bounds: Partial<Bounds>): Promise<void> {
  const { description, name } = info.config;
  if (description) checkFormat(KV_FORMAT, description, `the stream ${name}`);
  await alignStream(broker, info, bucketSettings(bounds));
}
