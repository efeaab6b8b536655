import { FieldWriter } from "@postroom/contracts/coding/field-writer";
import type { Host } from "@postroom/server/service";
import { Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import { followStored } from "@postroom/store/halt";
import pLimit from "p-limit";
import type { ChatConf } from "../../conf.js";
import { type ChatMessage, changedMembers, movedCursors, type RoomChange } from "../../rules/room.js";
import { flushMetrics, type ObserveFlush } from "../flush-metrics.js";
import type { Outcome, StorageListener } from "../storage.js";
import type { ChangeIndex } from "./change-index.js";
import type { Inboxes } from "./inboxes.js";
import { type Journal, UnsureWrite } from "./journal.js";
import { type Commit, toCommit } from "./layout/commit.js";
import { type Row, writeRow } from "./layout/row.js";
import type { OpenRooms } from "./open-rooms.js";
import type { TraceIndex } from "./trace-index.js";

/** A journal is worth a checkpoint once it has this much for each room and each cursor that it would write. */
const WORTHWHILE_BYTES = { room: 2048, cursor: 512 };
const ROW_SLAB_BYTES = 64 * 1024;

interface Group {
  readonly changes: RoomChange[];
  /** The same changes. They are encoded as they come, which is during the flush before theirs. */
  readonly commits: Commit[];
  readonly flushed: Promise<Outcome[]>;
}

/**
 * Makes commits durable, one piece of work at a time, so that nothing comes between a check of a room's
 * version and its write. Those that arrive during one flush share the next. Each time the journal fills,
 * a checkpoint moves it into LMDB while a second file takes writes; if that fills too, writes wait.
 */
export class DiskWriter {
  readonly #journal: Journal;
  readonly #rooms: OpenRooms;
  readonly #inboxes: Inboxes;
  readonly #changes: ChangeIndex;
  readonly #traces: TraceIndex;
  readonly #conf: ChatConf;
  readonly #host: Host;
  readonly #listener: StorageListener;
  readonly #observeFlush: ObserveFlush;
  /** Rows stay in memory until their checkpoint, so they share it with nothing else. */
  readonly #rowWriter = new FieldWriter(ROW_SLAB_BYTES);
  readonly #rowOf = (message: ChatMessage): Row => writeRow(this.#rowWriter, message);
  #group: Group | undefined;
  readonly #oneAtATime = pLimit(1);
  /** Whether the latest checkpoint succeeded. */
  #checkpointed: Promise<boolean>;
  #retry: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(
    journal: Journal,
    rooms: OpenRooms,
    inboxes: Inboxes,
    changes: ChangeIndex,
    traces: TraceIndex,
    conf: ChatConf,
    host: Host,
    listener: StorageListener,
  ) {
    this.#listener = listener;
    this.#journal = journal;
    this.#rooms = rooms;
    this.#inboxes = inboxes;
    this.#changes = changes;
    this.#traces = traces;
    this.#conf = conf;
    this.#host = host;
    this.#observeFlush = flushMetrics(host.metrics);
    this.#checkpointed = this.#checkpointInBackground();
  }

  /** Compare-and-set. A change that is "stored" is flushed, and shows in its room. */
  async write(added: readonly RoomChange[]): Promise<Outcome[]> {
    if (!this.#group) {
      const flushed = this.enqueue(() => this.#flush(this.#group as Group));
      this.#group = { changes: [], commits: [], flushed };
    }
    const { changes, commits, flushed } = this.#group;
    const start = changes.length;
    for (const change of added) {
      commits.push(toCommit(change, this.#rowOf));
      changes.push(change);
    }
    return (await flushed).slice(start, start + added.length);
  }

  /** Runs a write to the disk after those before it. */
  enqueue<T>(work: () => Promise<T>): Promise<T> {
    // Closing deletes the journal after its last checkpoint, so a later write would be lost.
    if (this.#closed) return Promise.reject(new Refusal("STORE_UNAVAILABLE", "the store is closing"));
    return this.#oneAtATime(async () => {
      try {
        return await work();
      } catch (error) {
        throw this.#failed(error);
      }
    });
  }

  /** Moves every commit so far into LMDB. Call it only from work that was given to `enqueue`. */
  async saveJournal(): Promise<void> {
    await this.#rotate();
    if (!(await this.#checkpointed)) await this.#checkpoint();
  }

  /** Likewise, from outside that work. Other writes go on meanwhile, into a new file. */
  async emptyJournal(): Promise<void> {
    await this.#checkpointed;
    await this.enqueue(() => this.#rotate());
    if (!(await this.#checkpointed)) await this.enqueue(() => this.saveJournal());
  }

  /** Leaves everything in LMDB if the disk allows; otherwise the journal stays for the next start. */
  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#retry);
    await this.#oneAtATime(() => {});
    await this.#checkpointed;
    try {
      this.#journal.rotate();
      await this.#checkpoint();
    } catch (error) {
      this.#host.log.warn({ problem: messageOf(error) }, "the journal is kept for the next start");
    }
    this.#journal.close();
  }

  async #flush({ changes, commits }: Group): Promise<Outcome[]> {
    this.#group = undefined;
    const taken = new Set<string>();
    const joins = new Map<string, number>();
    const outcomes = changes.map((change): Outcome => {
      const { room, state } = change;
      if (taken.has(room) || !this.#rooms.isAt(room, state.version - 1)) return "conflict";
      const joining = changedMembers(change, true);
      const fullInboxes = joining.length > 0 ? this.#inboxes.fullAmong(joining, room, joins) : joining;
      if (fullInboxes.length > 0) return { fullInboxes };
      for (const member of joining) joins.set(member, (joins.get(member) ?? 0) + 1);
      taken.add(room);
      return "stored";
    });
    const isStored = (_: unknown, index: number): boolean => outcomes[index] === "stored";
    if (taken.size === changes.length) await this.#store(changes, commits);
    else if (taken.size > 0) await this.#store(changes.filter(isStored), commits.filter(isStored));
    return outcomes;
  }

  async #store(changes: readonly RoomChange[], commits: readonly Commit[]): Promise<void> {
    if (this.#checkpointDue()) await this.#rotate();
    const startedMs = performance.now();
    await this.#journal.append(commits);
    followStored(() => {
      this.#observeFlush(
        startedMs,
        commits.reduce((sum, { rows }) => sum + rows.length, 0),
      );
      this.#recovered();
      commits.forEach((commit, index) => {
        const before = this.#rooms.apply(commit);
        this.#traces.noteCommit(changes[index] as RoomChange, before);
      });
      for (const change of changes) {
        for (const member of changedMembers(change, true)) this.#listener.joined(member, change.room);
        this.#changes.note(change.room);
        this.#listener.roomChanged(change.room, change.state, movedCursors(change));
      }
    });
  }

  /** A checkpoint has a fixed cost for each room and cursor, so a journal that is spread over many may grow larger. */
  #checkpointDue(): boolean {
    const bytesMax = this.#conf.journal_bytes_max;
    const { unsavedCount, movedCursorCount } = this.#rooms;
    const worthwhile = Math.max(
      bytesMax / 2,
      unsavedCount * WORTHWHILE_BYTES.room + movedCursorCount * WORTHWHILE_BYTES.cursor,
    );
    return (
      this.#rooms.isCrowded || this.#traces.isCrowded || this.#journal.size >= Math.min(worthwhile, bytesMax)
    );
  }

  async #rotate(): Promise<void> {
    if (!(await this.#checkpointed)) await this.#checkpoint();
    this.#journal.rotate();
    this.#checkpointed = this.#checkpointInBackground();
  }

  async #checkpoint(): Promise<void> {
    await this.#rooms.checkpoint();
    await this.#changes.save();
    await this.#traces.save();
    await this.#journal.dropRetired();
  }

  #checkpointInBackground(): Promise<boolean> {
    return this.#checkpoint().then(
      () => true,
      (error: unknown) => {
        this.#host.log.error({ problem: messageOf(error) }, "a checkpoint failed; the journal is kept");
        return false;
      },
    );
  }

  #recovered(): void {
    if (!this.#retry) return;
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.#host.health.report(undefined);
  }

  /**
   * Reports the failure and schedules a probe of the disk, since a NOT_SERVING server may get no more
   * writes.
   */
  #failed(error: unknown): Refusal {
    const problem = `the disk refused a write: ${messageOf(error)}`;
    this.#host.health.report(problem);
    clearTimeout(this.#retry);
    // A probe that fails comes back here, and has no caller to tell.
    const probe = () => this.enqueue(() => this.#probe()).catch(() => {});
    if (!this.#closed) this.#retry = setTimeout(probe, this.#conf.disk_retry_ms);
    return new Refusal(error instanceof UnsureWrite ? "OUTCOME_UNKNOWN" : "STORE_UNAVAILABLE", problem);
  }

  async #probe(): Promise<void> {
    if (this.#checkpointDue()) await this.#rotate();
    await this.#journal.probe();
    this.#recovered();
  }
}
