import type { Stored } from "@postroom/broker/jetstream/reads";
import { decodeBatch, encodeBatch } from "../layout/batch.js";
import type { Commit } from "../layout/commit.js";
import { corrupt, seal, unseal } from "../layout/table.js";

const LABEL = "log record";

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

/** size of the header (4) | the sealed header as JSON | a batch of one commit */
export function encodeRecord(header: RecordHeader, commit: Commit): Buffer {
  const sealed = seal(LABEL, JSON.stringify(header));
  const record = Buffer.concat([Buffer.allocUnsafe(4), sealed, encodeBatch([commit], 0)]);
  record.writeUInt32LE(sealed.length);
  return record;
}

export function decodeRecord(room: string, { seq, data }: Stored): LogRecord {
  const batchAt = data.length < 4 ? 0 : 4 + data.readUInt32LE();
  const header: RecordHeader = JSON.parse(
    unseal(room, { key: LABEL, value: data.subarray(4, batchAt) }).toString(),
  );
  const commit = decodeBatch(data.subarray(batchAt), 0)?.commits[0];
  if (commit?.room !== room) throw corrupt(room, `log record ${seq} is damaged`);
  return { ...header, seq, size: data.length, commit };
}
