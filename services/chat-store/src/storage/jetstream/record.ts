import { crc32 } from "node:zlib";
import type { Stored } from "@postroom/broker/jetstream/reads";
import { decodeBatch, encodeBatch } from "../layout/batch.js";
import type { Commit } from "../layout/commit.js";
import { corrupt, unseal } from "../layout/table.js";

const LABEL = "log record";
const LABEL_CRC = crc32(LABEL);
const scratch = Buffer.allocUnsafe(16 * 1024);

export interface RecordHeader {
  /** Random, so that a writer with no answer can tell its own record from a rival's. */
  readonly id: string;
  /** The stream seq of the room's record before this one, or 0. */
  readonly previous: number;
  /** The room's table. */
  readonly root: number;
  readonly greatestKey: string;
  /** The stream seqs of the earlier records whose commits the table lacks, oldest first. */
  readonly recent: readonly number[];
}

/** One message on a room's subject. The newest is all that is needed to find the whole room. */
export interface LogRecord extends RecordHeader {
  readonly seq: number;
  readonly size: number;
  readonly commit: Commit;
}

/** What a record holds, before it has a place in the log. */
export type RecordContent = Pick<LogRecord, "root" | "greatestKey" | "commit">;

/** Field by field, since spreading the header takes many times as long. */
export function logRecord(header: RecordHeader, seq: number, size: number, commit: Commit): LogRecord {
  const { id, previous, root, greatestKey, recent } = header;
  return { id, previous, root, greatestKey, recent, seq, size, commit };
}

/** size of the header (4) | the sealed header as JSON | a batch of one commit */
export function encodeRecord(header: RecordHeader, commit: Commit): Buffer {
  const json = JSON.stringify(header);
  const batch = encodeBatch([commit], 0, scratch);
  const sealedBytes = 4 + Buffer.byteLength(json);
  const record = Buffer.allocUnsafe(4 + sealedBytes + batch.length);
  record.writeUInt32LE(sealedBytes);
  record.writeUInt32LE(crc32(json, LABEL_CRC), 4);
  record.write(json, 8);
  record.set(batch, 4 + sealedBytes);
  return record;
}

export function decodeRecord(room: string, { seq, data }: Stored): LogRecord {
  const batchAt = data.length < 4 ? 0 : 4 + data.readUInt32LE();
  const header: RecordHeader = JSON.parse(
    unseal(room, { key: LABEL, value: data.subarray(4, batchAt) }).toString(),
  );
  const commit = decodeBatch(data.subarray(batchAt), 0)?.commits[0];
  if (commit?.room !== room) throw corrupt(room, `log record ${seq} is damaged`);
  return logRecord(header, seq, data.length, commit);
}
