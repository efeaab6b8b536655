import { crc32 } from "node:zlib";
import { readVarint, writeVarint } from "@postroom/contracts/varint";
import { type Cursor, emptyRoom, type RoomState, scopedKey, type Tombstone } from "../../rules/room.js";
import type { Commit } from "./commit.js";
import { damagedRow, decodeRow, isIntact, splitRows } from "./row.js";

/**
 * A batch of commits:
 *
 *     MARK (4) | CRC-32 (4) | size of the summaries (4) | a summary of each commit | all their rows
 *
 * A summary is the room's name, its counters, the count and size of the rows, and any cursors and
 * tombstones as JSON. Numbers are varints, and text follows its size. The checksum covers the summaries.
 * Rows have their own, so that damage to one is reported for that room and seq alone.
 */
export const MARK = Buffer.from("\xffPRc", "latin1");
const CRC_AT = 4;
const SIZE_AT = 8;
const HEADER_BYTES = 12;
/** A summary's thirteen numbers, at their longest. */
const NUMBER_BYTES_MAX = 13 * 8;

/**
 * `salt` goes into the checksum and stands for where the batch is stored, so that a copy of a batch inside a
 * message's body is not taken for one. The result is written into `scratch` if it fits.
 */
export function encodeBatch(commits: readonly Commit[], salt: number, scratch?: Buffer): Buffer {
  let bytesMax = HEADER_BYTES;
  const extras = commits.map(({ room, rows, cursors, tombstones }) => {
    const json = cursors.length + tombstones.length > 0 ? JSON.stringify([cursors, tombstones]) : "";
    bytesMax += NUMBER_BYTES_MAX + 3 * (room.length + json.length) + bytesOf(rows);
    return json;
  });
  const batch = scratch && scratch.length >= bytesMax ? scratch : Buffer.allocUnsafe(bytesMax);
  let at = HEADER_BYTES;
  const number = (value: number): void => {
    at = writeVarint(batch, at, value);
  };
  const text = (value: string): void => {
    number(Buffer.byteLength(value));
    if (value !== "") at += batch.write(value, at);
  };
  commits.forEach(({ room, state, rows }, index) => {
    text(room);
    writeState(state, number);
    number(rows.length);
    number(bytesOf(rows));
    text(extras[index] ?? "");
  });
  batch.set(MARK);
  batch.writeUInt32LE(at - HEADER_BYTES, SIZE_AT);
  batch.writeUInt32LE(crc32(batch.subarray(SIZE_AT, at), salt), CRC_AT);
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
  if (bytes.length < HEADER_BYTES || !MARK.equals(bytes.subarray(0, CRC_AT))) return undefined;
  const summariesEnd = HEADER_BYTES + bytes.readUInt32LE(SIZE_AT);
  if (bytes.readUInt32LE(CRC_AT) !== crc32(bytes.subarray(SIZE_AT, summariesEnd), salt)) return undefined;

  const reader = { pos: HEADER_BYTES };
  const number = (): number => readVarint(bytes, reader);
  const text = (): string => {
    const size = number();
    reader.pos += size;
    return bytes.toString("utf8", reader.pos - size, reader.pos);
  };
  const commits: Commit[] = [];
  let size = summariesEnd;
  let rowsIntact = true;
  while (reader.pos < summariesEnd) {
    const [room, state, rowCount, rowBytes] = [text(), readState(number), number(), number()];
    const [cursors = [], tombstones = []]: [Cursor[]?, Tombstone[]?] = JSON.parse(text() || "[]");
    const rows = splitRows(bytes.subarray(size, size + rowBytes), rowCount);
    const keys = rows.map((row, index) => {
      const message = isIntact(row, state.headSeq - rowCount + 1 + index) ? decodeRow(row) : undefined;
      if (!message) {
        rowsIntact = false;
        rows[index] = damagedRow();
      }
      return message?.key ? scopedKey(message) : "";
    });
    commits.push({ room, state, rows, keys, cursors, tombstones });
    size += rowBytes;
  }
  return { commits, size, rowsIntact };
}

function writeState(state: RoomState, number: (value: number) => void): void {
  number(state.version);
  number(state.createdMs);
  number(state.closed ? 1 : 0);
  number(state.headSeq);
  number(state.headEpochMs);
  number(state.bodyBytes);
  number(state.deletedCount);
  number(state.cursorCount);
  number(state.membershipChanges);
}

function readState(number: () => number): RoomState {
  return {
    ...emptyRoom(0),
    version: number(),
    createdMs: number(),
    closed: number() === 1,
    headSeq: number(),
    headEpochMs: number(),
    bodyBytes: number(),
    deletedCount: number(),
    cursorCount: number(),
    membershipChanges: number(),
  };
}

function bytesOf(rows: readonly Buffer[]): number {
  return rows.reduce((sum, row) => sum + row.length, 0);
}
