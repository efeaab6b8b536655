import type { Turns } from "@postroom/broker/turns";
import { isRefusal } from "@postroom/shared/refusal";
import { changedMembers, emptyRoom, movedCursors, type RoomChange } from "../../rules/room.js";
import { type Commit, toCommit } from "../layout/commit.js";
import { summaryJson } from "../layout/summary.js";
import { checkpoint } from "./checkpoint.js";
import { CURSORS_BYTES_MAX } from "./news.js";
import type { PageChurn } from "./page-tree.js";
import type { Parts } from "./parts.js";
import type { LogRecord, RecordContent } from "./record.js";
import type { Snapshot } from "./snapshots.js";
import { encodeName, RECORDS_KEPT } from "./subjects.js";

/** A commit that would take a room's recent records past either bound goes into pages, with them. */
const RECENT_RECORDS_MAX = RECORDS_KEPT / 4;
export const RECENT_BYTES_MAX = 512 * 1024;

/** Commits changes to rooms, each as one record, in turn with other replicas. */
export class RoomWriter {
  readonly #parts: Parts;
  readonly #turns: Turns;

  constructor(parts: Parts, turns: Turns) {
    this.#parts = parts;
    this.#turns = turns;
  }

  /** See ChatStorage.commit. */
  async commit(change: RoomChange): Promise<boolean> {
    const target = encodeName(change.room);
    const held = this.#parts.holds.over(change.room);
    if (held) await held;
    const overtaken = await this.#turns.giveWay(target);
    const record = overtaken ? undefined : await this.#writeIfCurrent(change).catch(this.#parts.refuseWrite);
    if (!record) {
      this.#turns.ask(target);
      return false;
    }
    this.#turns.finish(target);
    // A leave is answered only once its place in the inbox is free.
    const leavers = changedMembers(change, false);
    if (leavers.length > 0) await this.#parts.marks.unmark(leavers, change.room, record.seq);
    return true;
  }

  /**
   * Sees to it that a room has a record past the log's `seq`, so that every write which was decided before that
   * has landed or never will. If need be it adds a record that changes nothing, or a marker where there is no room.
   * Gives the seq of that record, or undefined, with nothing written, if the room is being imported.
   */
  async fence(room: string, seq: number, signal: AbortSignal): Promise<number | undefined> {
    const { snapshots, imports, refuseWrite } = this.#parts;
    const before = await snapshots.get(room);
    if (before && before.last.seq > seq) return before.last.seq;
    const state = before?.last.commit.state ?? { ...emptyRoom(0), version: 1, destroyed: true };
    if (state.destroyed && (await imports.isUnderWay(room, signal))) return undefined;
    const nothing = { room, state, rows: [], keys: [], cursors: [], tombstones: [] };
    const record = await this.#write(before, nothing).catch(refuseWrite);
    return record?.seq ?? this.fence(room, seq, signal);
  }

  async #writeIfCurrent(change: RoomChange): Promise<LogRecord | undefined> {
    const { snapshots, marks } = this.#parts;
    const versionBefore = change.state.version - 1;
    const before = versionBefore > 0 ? await snapshots.get(change.room, versionBefore) : undefined;
    if ((before?.last.commit.state.version ?? 0) !== versionBefore) return undefined;
    const joiners = changedMembers(change, true);
    if (joiners.length === 0) return this.#write(before, toCommit(change));
    return marks.withMarks(joiners, change.room, () => this.#write(before, toCommit(change)));
  }

  #write(before: Snapshot | undefined, commit: Commit): Promise<LogRecord | undefined> {
    if (commit.state.destroyed) {
      // A marker has an empty table, and names no member.
      const marker = { root: 0, greatestKey: "", commit: { ...commit, details: undefined } };
      return this.#parts.log.write(before?.last.seq ?? 0, [], marker);
    }
    const content = { root: before?.last.root ?? 0, greatestKey: before?.last.greatestKey ?? "", commit };
    const recent = before?.records ?? [];
    return recent.length < RECENT_RECORDS_MAX && (before?.bytes ?? 0) + bytesOf(commit) <= RECENT_BYTES_MAX
      ? this.#parts.log.write(before?.last.seq ?? 0, recent, content, movedCursors(commit))
      : this.#writeWithCheckpoint(before, content);
  }

  async #writeWithCheckpoint(
    before: Snapshot | undefined,
    content: RecordContent,
  ): Promise<LogRecord | undefined> {
    const { snapshots, pages, log } = this.#parts;
    const churn: PageChurn = { written: [], replaced: [] };
    const whole = snapshots.view(content, [...(before?.records ?? []), content]);
    if (before) whole.inheritIndex(before.room);
    const owner = { room: whole.name, previous: before?.last.seq ?? 0 };
    try {
      const inPages = await checkpoint(whole, snapshots.treeFor(owner, content.root), churn);
      const record = await log.write(owner.previous, [], inPages, movedCursors(content.commit));
      pages.retire(record ? churn.replaced : churn.written);
      return record;
    } catch (error) {
      if (isRefusal(error, "STORE_UNAVAILABLE", "STORE_CORRUPT")) pages.retire(churn.written);
      if (isRefusal(error, "STORE_CORRUPT")) this.#parts.damaged.setAside(whole.name, error);
      throw error;
    }
  }
}

function bytesOf(commit: Commit): number {
  const headerBytes = commit.cursors.length > 0 ? CURSORS_BYTES_MAX : 0;
  return commit.rows.reduce(
    (sum, row) => sum + row.length,
    headerBytes + Buffer.byteLength(summaryJson(commit)),
  );
}
