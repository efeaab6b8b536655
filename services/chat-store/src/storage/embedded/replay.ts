import { isRefusal } from "@postroom/shared/refusal";
import type { Logger } from "pino";
import { corrupt } from "../damage.js";
import type { ChangeIndex } from "./change-index.js";
import type { DamagedRooms } from "./damaged-rooms.js";
import type { Journal } from "./journal.js";
import type { Commit } from "./layout/commit.js";
import { decodeRow, isDamagedRow } from "./layout/row.js";
import type { Loss, LossNotes } from "./loss-notes.js";
import type { OpenRooms } from "./open-rooms.js";
import type { TraceSet } from "./trace-set.js";

interface Parts {
  readonly journal: Journal;
  readonly rooms: OpenRooms;
  readonly changes: ChangeIndex;
  readonly traces: TraceSet;
  readonly damaged: DamagedRooms;
  readonly lossNotes: LossNotes;
  readonly log: Logger;
}

/** Applies the commits that are in the journal and not yet in the tables, and reports what is missing. */
export function replay(parts: Parts): void {
  const { journal, rooms, damaged, lossNotes, log } = parts;
  const atMs = Date.now();
  const losses: Loss[] = [];
  const leftOut = new Set<string>();
  for (const { path, commits, wholeBytes, flushedBytes, hasBrokenTail } of journal.replay()) {
    if (hasBrokenTail) log.warn({ file: path, at_byte: wholeBytes }, "dropped the journal's torn tail");
    if (wholeBytes < flushedBytes) {
      const problem = `acknowledged writes are missing: the journal had ${flushedBytes} bytes flushed, and only ${wholeBytes} can be read`;
      losses.push({ atMs, problem });
    }
    for (const commit of commits) {
      // Even a commit that the tables have is noted, since a checkpoint saves the changes and the traces after them.
      parts.changes.note(commit.room);
      noteTraces(parts.traces, commit);
      const outcome = leftOut.has(commit.room) ? undefined : applyIfNext(rooms, commit);
      if (outcome === "damaged" || outcome === "gap") leftOut.add(commit.room);
      if (outcome !== "gap") continue;
      const problem = `acknowledged writes are missing: the journal lacks the commit before version ${commit.state.version}`;
      losses.push({ atMs, problem, room: commit.room });
    }
  }
  if (losses.length > 0) lossNotes.add(losses);
  if (losses.length + leftOut.size > 0) {
    const kept = journal.keepCopies();
    log.error(
      { rooms: [...leftOut], kept },
      "some commits cannot be replayed; copies of the journal are kept",
    );
  }
  reportLosses(parts);
  for (const room of leftOut) damaged.setAside(room, corrupt(room, "its counters are damaged"));
}

function noteTraces(traces: TraceSet, { room, state, rows, cursors }: Commit): void {
  traces.addChange({ room, messages: rows.filter((row) => !isDamagedRow(row)).map(decodeRow), cursors });
  for (const [at, row] of rows.entries())
    if (isDamagedRow(row)) traces.addDamage(room, state.headSeq - rows.length + 1 + at);
}

function applyIfNext(rooms: OpenRooms, commit: Commit): "done" | "gap" | "damaged" {
  try {
    const ahead = commit.state.version - rooms.versionOf(commit.room);
    if (ahead === 1) rooms.apply(commit);
    return ahead > 1 ? "gap" : "done";
  } catch (error) {
    if (isRefusal(error, "STORE_CORRUPT")) return "damaged";
    throw error;
  }
}

/**
 * Logs every known loss, those of earlier starts included. A room with a gap is set aside, since a write to it
 * would reuse seqs.
 */
function reportLosses({ lossNotes, damaged, log }: Parts): void {
  for (const { problem, room } of lossNotes.read()) {
    log.error({ problem, room, notes: lossNotes.path }, "acknowledged writes are missing");
    if (room !== undefined) damaged.setAside(room, corrupt(room, problem));
  }
}
