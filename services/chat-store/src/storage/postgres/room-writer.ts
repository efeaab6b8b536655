import { randomUUID } from "node:crypto";
import type { ChatConf } from "../../conf.js";
import { changedMembers, countersOnly, movedCursors, type RoomChange } from "../../rules/room.js";
import { emptyRoom } from "../../rules/room-state.js";
import type { ObserveFlush } from "../flush-metrics.js";
import type { Outcome, RoomCheck } from "../storage.js";
import { bigintArray } from "./arrays.js";
import type { CommitLog } from "./commit-log.js";
import { contentsOf, jsonOrNull } from "./contents.js";
import type { Database } from "./database.js";
import { unavailable } from "./link.js";
import { IMPORT_LOST, type RoomReader } from "./room-reader.js";
import type { News } from "./sql/commits.js";
import { COMMIT_ROOMS, type RoomLosses } from "./sql/write-rooms.js";

/** News names no more moved cursors than this. Past it, subscribers read them all. */
const MOVED_CURSORS_MAX = 1000;

/** One room's part in a commit. */
export interface Write {
  readonly change: RoomChange;
  /** The version that the room must be at. */
  readonly base: number;
  readonly joined: readonly string[];
  /** The row that is to take the room's name, and how many steps it must have. */
  readonly staged?: { readonly stagedId: number; readonly steps: number; readonly pastInboxLimit: boolean };
}

export function writeOf(write: RoomChange | RoomCheck): Write {
  if ("state" in write)
    return { change: write, base: write.state.version - 1, joined: changedMembers(write, true) };
  return {
    change: countersOnly(write.room, { ...emptyRoom(0), version: write.version }),
    base: write.version,
    joined: [],
  };
}

interface Parts {
  readonly database: Database;
  readonly reader: RoomReader;
  readonly commits: CommitLog;
  readonly conf: ChatConf;
  readonly observeFlush: ObserveFlush;
}

/** Commits the writes to many rooms in one call. */
export class RoomWriter {
  readonly #parts: Parts;
  readonly #replica = randomUUID();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async commit(writes: readonly Write[]): Promise<Outcome[]> {
    const { database, reader, commits, conf, observeFlush } = this.#parts;
    const changes = writes.map(({ change }) => change);
    const news = writes.map(newsOf);
    const traced = writes.map((write) => reader.untraced(write.change, hasNewRow(write)));
    const startedMs = performance.now();
    const flushed = await database.flush(COMMIT_ROOMS, [
      this.#replica,
      conf.turn_ms,
      Math.min(conf.inbox_rooms_max, Number.MAX_SAFE_INTEGER),
      bigintArray(writes.map(({ base }) => base)),
      jsonOrNull(writes.flatMap(membershipOf)),
      JSON.stringify(news),
      ...contentsOf(changes, traced),
    ]);
    const outcomes = writes.map((write, index) => outcomeOf(write, flushed.losses?.[index + 1]));
    if (flushed.number === null) return outcomes;
    const isStored = (_: unknown, index: number): boolean => outcomes[index] === "stored";
    const stored = writes.filter(isStored);
    observeFlush(
      startedMs,
      stored.reduce((sum, { change }) => sum + change.messages.length, 0),
    );
    for (const [index, write] of writes.entries())
      if (isStored(write, index) && !isCheck(write))
        reader.committed(write.change, hasNewRow(write), traced[index] ?? []);
    commits.committed(flushed, news.filter(isStored));
    return outcomes;
  }
}

function isCheck({ change, base }: Write): boolean {
  return change.state.version === base;
}

/** A destroy leaves the old row, with all that belongs to it, to be swept away. */
function hasNewRow({ change, base, staged }: Write): boolean {
  return base === 0 || change.state.destroyed || staged !== undefined;
}

function membershipOf(write: Write, index: number): object[] {
  const { change, joined, staged } = write;
  const [gone, newRow] = [changedMembers(change, false), hasNewRow(write)];
  if (isCheck(write) || (!newRow && joined.length + gone.length === 0)) return [];
  return [{ at: index + 1, joined, gone, newRow, ...staged }];
}

function newsOf(write: Write): News {
  if (isCheck(write)) return null;
  const { change, joined, staged } = write;
  const moved = movedCursors(change);
  const named = staged || moved.length > MOVED_CURSORS_MAX ? null : moved;
  const { version, headSeq, erasures } = change.state;
  return [change.room, version, headSeq, erasures, named, joined];
}

function outcomeOf({ joined }: Write, loss: RoomLosses[number] | undefined): Outcome {
  if (loss === "expired") return unavailable(IMPORT_LOST);
  return Array.isArray(loss) ? { fullInboxes: loss.map((index) => joined[index] ?? "") } : (loss ?? "stored");
}
