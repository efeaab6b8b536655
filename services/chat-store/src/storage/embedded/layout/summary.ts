import type { FieldWriter } from "@postroom/contracts/coding/field-writer";
import { readVarint } from "@postroom/contracts/varint";
import { emptyRoom, type RoomState } from "../../../rules/room-state.js";
import type { Commit } from "./commit.js";

/** All of a commit but its rows, of which it has the count and the size. */
export interface Summary extends Omit<Commit, "rows" | "keys"> {
  readonly rowCount: number;
  readonly rowBytes: number;
}

/**
 * A summary is a run of protobuf fields that begins with the room's name. A number that is 0 is left out, and a
 * field that the reader does not know is skipped. `json` holds the cursors, the tombstones and the details.
 */
const FIELD = { room: 1, rowCount: 2, rowBytes: 3, json: 4 } as const;

/** A number is never given to another field. */
const STATE_FIELD: Record<keyof RoomState, number> = {
  version: 5,
  createdMs: 6,
  closed: 7,
  headSeq: 8,
  headEpochMs: 9,
  bodyBytes: 10,
  deletedCount: 11,
  cursorCount: 12,
  membershipChanges: 13,
  silentCount: 14,
  lastMessageMs: 15,
  bytesCliff: 16,
  msgsCliff: 17,
  metadataBytes: 18,
  metadataChanges: 19,
  firstSeq: 30,
  trimmedBytes: 31,
  trimmedDeleted: 32,
  erasedCount: 33,
  erasedBytes: 34,
  incarnation: 35,
  destroyed: 36,
  erasures: 37,
  scrubbed: 38,
  destroyedMs: 39,
  keyDigests: 40,
  openedSeq: 41,
  openKey: 42,
  keySalt: 43,
  membersOnly: 44,
  memberCount: 45,
  leftCount: 46,
  importedMs: 47,
  importedSeq: 48,
  restored: 49,
  replyCount: 50,
  reactionCount: 51,
  lastMentionSeq: 52,
  retentionMs: 53,
  oldestMs: 54,
};

const STATE_NAMES = new Map(
  Object.entries(STATE_FIELD).map(([name, field]) => [field, name as keyof RoomState]),
);
const LENGTH_DELIMITED = 2;

export function writeSummaries(writer: FieldWriter, commits: readonly Commit[]): void {
  for (const { room, state, rows, cursors, tombstones, details } of commits) {
    writer.string((FIELD.room << 3) | LENGTH_DELIMITED, room);
    if (rows.length > 0) {
      writer.uint32(FIELD.rowCount << 3, rows.length);
      writer.uint32(FIELD.rowBytes << 3, bytesOf(rows));
    }
    if (details || cursors.length + tombstones.length > 0) {
      const json = JSON.stringify(details ? [cursors, tombstones, details] : [cursors, tombstones]);
      writer.string((FIELD.json << 3) | LENGTH_DELIMITED, json);
    }
    // V8 reads the fields of a for-in by their place, which is far quicker than by a name from a list.
    for (const name in state) {
      const value = state[name as keyof RoomState];
      if (value) writer.uint64(STATE_FIELD[name as keyof RoomState] << 3, Number(value));
    }
  }
}

export function bytesOf(rows: readonly Buffer[]): number {
  let bytes = 0;
  for (const row of rows) bytes += row.length;
  return bytes;
}

export function readSummaries(bytes: Buffer): Summary[] {
  const summaries: Summary[] = [];
  for (const reader = { pos: 0 }; reader.pos < bytes.length; ) summaries.push(readSummary(bytes, reader));
  return summaries;
}

function readSummary(bytes: Buffer, reader: { pos: number }): Summary {
  const state: Record<keyof RoomState, number | boolean> = emptyRoom(0);
  let [room, json, rowCount, rowBytes] = ["", "[]", 0, 0];
  do {
    const tag = readVarint(bytes, reader);
    const field = tag >>> 3;
    const value = readVarint(bytes, reader);
    const name = STATE_NAMES.get(field);
    if (name) state[name] = typeof state[name] === "boolean" ? value > 0 : value;
    else if (field === FIELD.rowCount) rowCount = value;
    else if (field === FIELD.rowBytes) rowBytes = value;
    else if (field === FIELD.room) room = bytes.toString("utf8", reader.pos, reader.pos + value);
    else if (field === FIELD.json) json = bytes.toString("utf8", reader.pos, reader.pos + value);
    if ((tag & 7) === LENGTH_DELIMITED) reader.pos += value;
  } while (reader.pos < bytes.length && bytes[reader.pos] !== ((FIELD.room << 3) | LENGTH_DELIMITED));
  const [cursors = [], tombstones = [], details] = JSON.parse(json);
  return { room, state: state as RoomState, rowCount, rowBytes, cursors, tombstones, details };
}
