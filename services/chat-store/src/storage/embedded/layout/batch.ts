import { crc32 } from "node:zlib";
import { scopedKey } from "../../../rules/room.js";
import type { Commit } from "./commit.js";
import { damagedRow, decodeRow, isIntact, splitRows } from "./row.js";
import { readSummaries, summaryBytesMax, summaryJson, writeSummary } from "./summary.js";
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
  let bytesMax = HEADER_BYTES;
  const jsons = commits.map((commit) => {
    const json = summaryJson(commit);
    bytesMax += summaryBytesMax(commit, json) + bytesOf(commit.rows);
    return json;
  });
  const batch = scratch && scratch.length >= bytesMax ? scratch : Buffer.allocUnsafe(bytesMax);
  let at = HEADER_BYTES;
  commits.forEach((commit, index) => {
    at = writeSummary(batch, at, commit, bytesOf(commit.rows), jsons[index] ?? "");
  });
  batch.set(MARK);
  batch[FORMAT_AT] = CURRENT.letter;
  batch.writeUInt32LE(at - HEADER_BYTES, SIZE_AT);
  batch.writeUInt32LE(crc32(batch.subarray(SIZE_AT, at), CURRENT.seedOf(salt)), CRC_AT);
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

function bytesOf(rows: readonly Buffer[]): number {
  return rows.reduce((sum, row) => sum + row.length, 0);
}
