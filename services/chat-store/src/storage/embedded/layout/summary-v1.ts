import { readVarint } from "@postroom/contracts/varint";
import { withDefaults } from "../../../rules/room-state.js";
import type { Summary } from "./summary.js";

/**
 * Reads the summaries of format 1. Each is the room's name, nine counters, the count and size of the rows, and
 * any cursors and tombstones as JSON. Numbers are varints, and text follows its size.
 */
export function readSummariesV1(bytes: Buffer): Summary[] {
  const reader = { pos: 0 };
  const number = (): number => readVarint(bytes, reader);
  const text = (): string => {
    const size = number();
    reader.pos += size;
    return bytes.toString("utf8", reader.pos - size, reader.pos);
  };
  const summaries: Summary[] = [];
  while (reader.pos < bytes.length) {
    const room = text();
    const state = withDefaults({
      version: number(),
      createdMs: number(),
      closed: number() === 1,
      headSeq: number(),
      headEpochMs: number(),
      bodyBytes: number(),
      deletedCount: number(),
      cursorCount: number(),
      membershipChanges: number(),
    });
    const [rowCount, rowBytes] = [number(), number()];
    const [cursors = [], tombstones = []] = JSON.parse(text() || "[]");
    summaries.push({ room, state, rowCount, rowBytes, cursors, tombstones });
  }
  return summaries;
}
