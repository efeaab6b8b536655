import { crc32 } from "node:zlib";
import { type Cursor, type RoomChange, type RoomState, scopedKey, type Tombstone } from "../../rules/room.js";
import { decodeRow, encodeRow, isIntact, type Row, splitRows } from "./row.js";

/** A RoomChange with its messages encoded. */
export interface Commit {
  readonly room: string;
  readonly state: RoomState;
  readonly rows: readonly Row[];
  /** For each row, its scoped idempotency key, or empty. */
  readonly keys: readonly string[];
  readonly cursors: readonly Cursor[];
  readonly tombstones: readonly Tombstone[];
}

export function toCommit({ room, state, messages, cursors, tombstones }: RoomChange): Commit {
  const keys = messages.map((message) => message.key && scopedKey(message));
  return { room, state, rows: messages.map(encodeRow), keys, cursors, tombstones };
}

/**
 * A batch of commits:
 *
 *     MARK (4) | CRC-32 (4) | size of the summaries (4) | size of the rows (4) | summaries as JSON | rows
 *
 * The checksum covers the sizes and the summaries. Rows have their own, so that damage to one is
 * reported for that room and seq alone.
 */
export const MARK = Buffer.from("\xffPRc", "latin1");
const CRC_AT = 4;
const SIZES_AT = 8;
const HEADER_BYTES = 16;

type PackedState = [number, number, boolean, number, number, number, number, number, number];
type Summary = [
  room: string,
  state: PackedState,
  rowCount: number,
  rowBytes: number,
  cursors: readonly Cursor[],
  tombstones: readonly Tombstone[],
];

/** `salt` ties the batch to its place, so that a copy of it anywhere else is not taken for a batch. */
export function encodeBatch(commits: readonly Commit[], salt: number): Buffer {
  let allRowBytes = 0;
  const summaries = commits.map(({ room, state, rows, cursors, tombstones }): Summary => {
    const rowBytes = rows.reduce((sum, row) => sum + row.length, 0);
    allRowBytes += rowBytes;
    return [room, packState(state), rows.length, rowBytes, cursors, tombstones];
  });
  const json = JSON.stringify(summaries);
  const rowsAt = HEADER_BYTES + Buffer.byteLength(json);
  const batch = Buffer.allocUnsafe(rowsAt + allRowBytes);
  batch.set(MARK);
  batch.writeUInt32LE(rowsAt - HEADER_BYTES, SIZES_AT);
  batch.writeUInt32LE(allRowBytes, SIZES_AT + 4);
  batch.write(json, HEADER_BYTES);
  batch.writeUInt32LE(crc32(batch.subarray(SIZES_AT, rowsAt), salt), CRC_AT);
  let at = rowsAt;
  for (const { rows } of commits) {
    for (const row of rows) {
      batch.set(row, at);
      at += row.length;
    }
  }
  return batch;
}

export interface DecodedBatch {
  readonly commits: Commit[];
  readonly size: number;
  readonly rowsIntact: boolean;
}

/** Reads the batch that `bytes` starts with, if there is one. */
export function decodeBatch(bytes: Buffer, salt: number): DecodedBatch | undefined {
  if (bytes.length < HEADER_BYTES || !MARK.equals(bytes.subarray(0, CRC_AT))) return undefined;
  const rowsAt = HEADER_BYTES + bytes.readUInt32LE(SIZES_AT);
  if (bytes.readUInt32LE(CRC_AT) !== crc32(bytes.subarray(SIZES_AT, rowsAt), salt)) return undefined;

  let at = rowsAt;
  let rowsIntact = true;
  const summaries: Summary[] = JSON.parse(bytes.toString("utf8", HEADER_BYTES, rowsAt));
  const commits = summaries.map(([room, packed, rowCount, rowBytes, cursors, tombstones]): Commit => {
    const state = unpackState(packed);
    const rows = splitRows(bytes.subarray(at, at + rowBytes), rowCount);
    at += rowBytes;
    const keys = rows.map((row, index) => {
      const message = isIntact(row, state.headSeq - rowCount + 1 + index) ? decodeRow(row) : undefined;
      if (!message) rowsIntact = false;
      return message?.key ? scopedKey(message) : "";
    });
    return { room, state, rows, keys, cursors, tombstones };
  });
  return { commits, size: at, rowsIntact };
}

function packState(state: RoomState): PackedState {
  return [
    state.version,
    state.createdMs,
    state.closed,
    state.headSeq,
    state.headEpochMs,
    state.bodyBytes,
    state.deletedCount,
    state.cursorCount,
    state.membershipChanges,
  ];
}

function unpackState(packed: PackedState): RoomState {
  const [
    version,
    createdMs,
    closed,
    headSeq,
    headEpochMs,
    bodyBytes,
    deletedCount,
    cursorCount,
    membershipChanges,
  ] = packed;
  return {
    version,
    createdMs,
    closed,
    headSeq,
    headEpochMs,
    bodyBytes,
    deletedCount,
    cursorCount,
    membershipChanges,
  };
}
