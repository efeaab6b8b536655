import { crc32 } from "node:zlib";
import { FieldWriter } from "@postroom/contracts/coding/field-writer";
import { scopedKey } from "../../../rules/room.js";
import type { Commit } from "./commit.js";
import { damagedRow, decodeRow, isIntact, splitRows } from "./row.js";
import { bytesOf, readSummaries, writeSummaries } from "./summary.js";
import { readSummariesV1 } from "./summary-v1.js";

/**
 * A batch of commits:
 *
 *     MARK (3) | format (1) | CRC-32 (4) | size of the summaries (4) | a summary of each commit | all their rows
 *
 * The checksum covers the summaries. Rows have their own, so that damage to one is reported for that room and
 * seq alone.
 */
export const MARK = Buffer.from("\xffPR", "latin1");
const FORMAT_AT = 3;
const CRC_AT = 4;
const SIZE_AT = 8;
const HEADER_BYTES = 12;

const writer = new FieldWriter(128 * 1024);

/** Each format starts its checksum from another value, so a damaged letter does not pass for the other's. */
const CURRENT = { letter: "2".charCodeAt(0), seedOf: (salt: number) => ~salt >>> 0, read: readSummaries };
const FORMATS = [
  CURRENT,
  { letter: "c".charCodeAt(0), seedOf: (salt: number) => salt, read: readSummariesV1 },
];

/**
 * `salt` goes into the checksum and stands for where the batch is stored, so that a copy of a batch inside a
 * message's body is not taken for one. The result is written into `scratch` if it fits.
 */
export function encodeBatch(commits: readonly Commit[], salt: number, scratch?: Buffer): Buffer {
  const head = writer.encode(writeSummaries, commits, HEADER_BYTES);
  head.set(MARK);
  head[FORMAT_AT] = CURRENT.letter;
  head.writeUInt32LE(head.length - HEADER_BYTES, SIZE_AT);
  head.writeUInt32LE(crc32(head.subarray(SIZE_AT), CURRENT.seedOf(salt)), CRC_AT);
  const size = commits.reduce((sum, { rows }) => sum + bytesOf(rows), head.length);
  if (size === head.length) return head;
  const batch = scratch && scratch.length >= size ? scratch : Buffer.allocUnsafe(size);
  batch.set(head);
  let at = head.length;
  for (const { rows } of commits) {
    for (const row of rows) {
      batch.set(row, at);
      at += row.length;
    }
  }
  return batch.subarray(0, at);
}

export interface DecodedBatch {
  readonly commits: Commit[];
  readonly size: number;
  readonly rowsIntact: boolean;
}

/** Reads the batch that `bytes` starts with, if there is one. */
export function decodeBatch(bytes: Buffer, salt: number): DecodedBatch | undefined {
  if (bytes.length < HEADER_BYTES || !MARK.equals(bytes.subarray(0, FORMAT_AT))) return undefined;
  const format = FORMATS.find(({ letter }) => letter === bytes[FORMAT_AT]);
  if (!format) return undefined;
  const summariesEnd = HEADER_BYTES + bytes.readUInt32LE(SIZE_AT);
  const crc = crc32(bytes.subarray(SIZE_AT, summariesEnd), format.seedOf(salt));
  if (bytes.readUInt32LE(CRC_AT) !== crc) return undefined;

  let size = summariesEnd;
  let rowsIntact = true;
  const commits = format.read(bytes.subarray(HEADER_BYTES, summariesEnd)).map((summary): Commit => {
    const { room, state, rowCount, rowBytes, cursors, tombstones, details } = summary;
    const rows = splitRows(bytes.subarray(size, size + rowBytes), rowCount);
    const keys = rows.map((row, index) => {
      const message = isIntact(row, state.headSeq - rowCount + 1 + index) ? decodeRow(row) : undefined;
      if (!message) {
        rowsIntact = false;
        rows[index] = damagedRow();
      }
      return message?.key ? scopedKey(message) : "";
    });
    size += rowBytes;
    return { room, state, rows, keys, cursors, tombstones, details };
  });
  return { commits, size, rowsIntact };
}
