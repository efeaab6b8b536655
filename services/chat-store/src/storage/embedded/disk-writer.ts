import type { Host } from "@postroom/server/service";
import { Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import { followStored } from "@postroom/store/halt";
import type { ChatConf } from "../../conf.js";
import { changedMembers, movedCursors, type RoomChange } from "../../rules/room.js";
import { flushMetrics, type ObserveFlush } from "../flush-metrics.js";
import type { Outcome, StorageListener } from "../storage.js";
import type { ChangeIndex } from "./change-index.js";
import type { Inboxes } from "./inboxes.js";
import { type Journal, UnsureWrite } from "./journal.js";
import { toCommit } from "./layout/commit.js";
import { slabs } from "./layout/slabs.js";
import type { OpenRooms } from "./open-rooms.js";
import type { TraceIndex } from "./trace-index.js";

const WORTHWHILE_BYTES_PER_ROOM = 2048;

interface Group {
  readonly changes: RoomChange[];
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
  readonly #allocateRow = slabs();
  #group: Group | undefined;
  /** Resolves when all the work queued so far has ended. Never rejects. */
  #lastWork: Promise<unknown> = Promise.resolve();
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
      const changes: RoomChange[] = [];
      this.#group = { changes, flushed: this.enqueue(() => this.#flush(changes)) };
    }
    const { changes, flushed } = this.#group;
    const start = changes.length;
    for (const change of added) changes.push(change);
    return (await flushed).slice(start, start + added.length);
  }

  /** Runs a write to the disk after those before it. */
  enqueue<T>(work: () => Promise<T>): Promise<T> {
    // Closing deletes the journal after its last checkpoint, so a later write would be lost.
    if (this.#closed) return Promise.reject(new Refusal("STORE_UNAVAILABLE", "the store is closing"));
    const done = this.#lastWork.then(work).catch((error: unknown) => Promise.reject(this.#failed(error)));
    this.#lastWork = done.catch(() => {});
    return done;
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
    await this.#lastWork;
    await this.#checkpointed;
    try {
      this.#journal.rotate();
      await this.#checkpoint();
    } catch (error) {
      this.#host.log.warn({ problem: messageOf(error) }, "the journal is kept for the next start");
    }
    this.#journal.close();
  }

  async #flush(changes: readonly RoomChange[]): Promise<Outcome[]> {
    this.#group = undefined;
    const taken = new Set<string>();
    const joins = new Map<string, number>();
    const outcomes = changes.map((change): Outcome => {
      const { room, state } = change;
      if (taken.has(room) || !this.#rooms.isAt(room, state.version - 1)) return "conflict";
      const joining = changedMembers(change, true);
      const fullInboxes = this.#inboxes.fullAmong(joining, room, joins);
      if (fullInboxes.length > 0) return { fullInboxes };
      for (const member of joining) joins.set(member, (joins.get(member) ?? 0) + 1);
      taken.add(room);
      return "stored";
    });
    if (taken.size > 0) await this.#store(changes.filter((_, index) => outcomes[index] === "stored"));
    return outcomes;
  }

  async #store(changes: readonly RoomChange[]): Promise<void> {
    if (this.#checkpointDue()) await this.#rotate();
    const startedMs = performance.now();
    const commits = changes.map((change) => toCommit(change, this.#allocateRow));
    await this.#journal.append(commits);
    followStored(() => {
      this.#observeFlush(
        startedMs,
        commits.reduce((sum, { rows }) => sum + rows.length, 0),
      );
      this.#recovered();
      for (const commit of commits) this.#rooms.apply(commit);
      for (const change of changes) {
        this.#traces.noteCommit(change);
        for (const member of changedMembers(change, true)) this.#listener.joined(member, change.room);
        this.#changes.note(change.room);
        this.#listener.roomChanged(change.room, change.state, movedCursors(change));
      }
    });
  }

  /**
   * A checkpoint has a fixed cost for each room, so a journal that is spread over many rooms may grow
   * larger.
   */
  #checkpointDue(): boolean {
    const bytesMax = this.#conf.journal_bytes_max;
    const worthwhile = Math.max(bytesMax / 2, this.#rooms.unsavedCount * WORTHWHILE_BYTES_PER_ROOM);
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
    if (!this.#closed)
      this.#retry = setTimeout(() => this.enqueue(() => this.#probe()), this.#conf.disk_retry_ms);
    return new Refusal(error instanceof UnsureWrite ? "OUTCOME_UNKNOWN" : "STORE_UNAVAILABLE", problem);
  }

  async #probe(): Promise<void> {
    if (this.#checkpointDue()) await this.#rotate();
    await this.#journal.probe();
    this.#recovered();
  }
}
