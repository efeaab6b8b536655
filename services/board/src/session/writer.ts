import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { noteCaller, traceShared } from "@postroom/server/tracing";
import { Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import { type Command, type Decision, mustBeStored } from "../model/plan.js";
import { NoRoomForSession, type SessionRecord } from "../record/record.js";
import { type Batch, decisionsWithin, planBatch } from "./batch.js";
import { CommandQueue, type Outcome } from "./command-queue.js";
import type { Context } from "./context.js";
import type { RecordMirror } from "./record-mirror.js";
import { RenewalSchedule } from "./renewal-schedule.js";
import type { Wanted } from "./sequels.js";

/** How often one catching up starts, while rivals keep replacing the record that it is reading. */
const READS_MAX = 4;

/** How the writer's last use of the record ended. */
export type WriterState =
  | { readonly name: "storing" }
  /** The record could not be read or written. Commands are answered and shown, and their writes wait in memory. */
  | { readonly name: "live-only"; readonly problem: string }
  /** The store works, but has no room to make this session's record. New commands are refused. */
  | { readonly name: "no-room" };

/**
 * The one loop that changes a session. Commands that arrive together share a write, which is a
 * compare-and-set: if a rival replica wins it, the loop reads the rival's entries and decides again.
 */
export class Writer {
  readonly #context: Context;
  readonly #mirror: RecordMirror;
  readonly #record: SessionRecord;
  readonly #renewals: RenewalSchedule;
  readonly #report: (state: WriterState) => void;
  readonly #queue = new CommandQueue();
  readonly #awaitingSync: Array<{ readonly wanted: Wanted; resolve(): void }> = [];
  readonly #jobs: Array<() => Promise<void>> = [];
  #state: WriterState = { name: "storing" };
  /** The batch that has been sent to the store and not yet confirmed. */
  #inFlight: Batch | undefined;
  #running = false;
  /** A sync or a job that the present round serves needs the whole session. */
  #wantsWhole = false;
  /** The record may have dropped many posts that the index still has. */
  #trimIsDue = false;

  /** `report` is called after every round, whether or not the state has changed. */
  constructor(
    context: Context,
    mirror: RecordMirror,
    record: SessionRecord,
    report: (state: WriterState) => void,
  ) {
    this.#context = context;
    this.#mirror = mirror;
    this.#record = record;
    this.#renewals = new RenewalSchedule(context.conf);
    this.#report = report;
  }

  /** Why the session is live-only, if it is. */
  get problem(): string | undefined {
    return this.#state.name === "live-only" ? this.#state.problem : undefined;
  }

  /** Everything that has been answered is in the record. */
  get saved(): boolean {
    return this.#mirror.unsaved.length === 0 && !this.#queue.hasDisplaced;
  }

  get isIdle(): boolean {
    return !this.#running;
  }

  /** Rejects with a Refusal if the store has no room for the session. */
  submit(command: Command): Promise<Outcome> {
    this.#start();
    noteCaller(command);
    return this.#queue.submit(command);
  }

  /** Resolves once the board has what is wanted of all that was stored before the call, or `problem` says why not. */
  sync(wanted: Wanted): Promise<void> {
    this.#start();
    return new Promise((resolve) => this.#awaitingSync.push({ wanted, resolve }));
  }

  /**
   * Runs a job that replaces the whole record, between two batches. The board is up to date when the job
   * starts, and again when this settles. Rejects with a Refusal if the store fails.
   */
  replaceRecord<Result>(job: () => Promise<Result>): Promise<Result> {
    this.#start();
    return new Promise((resolve, reject) => this.#jobs.push(() => this.#runJob(job).then(resolve, reject)));
  }

  #start(): void {
    if (this.#running) return;
    this.#running = true;
    this.#run().catch((error: Error) => this.#context.health.fail(error));
  }

  async #run(): Promise<void> {
    do {
      // Lets commands gather, and lets watchers send what the last round showed.
      await nextTurn();
      const syncs = this.#awaitingSync.splice(0);
      this.#wantsWhole = syncs.some(({ wanted }) => wanted === "whole");
      // A rival may have got ahead of a write of the index alone, which no attempt repeats.
      await this.#rounds(syncs.length > 0 || this.#queue.isEmpty);
      for (const { resolve } of syncs) resolve();
      await this.#jobs.shift()?.();
    } while (!this.#queue.isEmpty || this.#awaitingSync.length + this.#jobs.length > 0 || this.#isIndexDue);
    this.#running = false;
  }

  get #isIndexDue(): boolean {
    return this.#state.name === "storing" && this.#mirror.isIndexDue;
  }

  async #runJob<Result>(job: () => Promise<Result>): Promise<Result> {
    this.#wantsWhole = true;
    await this.#rounds(true);
    if (this.problem) throw new Refusal("STORE_UNAVAILABLE", `the record cannot be written: ${this.problem}`);
    try {
      return await job();
    } catch (error) {
      if (error instanceof NoRoomForSession) throw noRoom(this.#context.conf.retention_bytes_max);
      throw new Refusal("OUTCOME_UNKNOWN", `the store did not confirm the change: ${messageOf(error)}`);
    } finally {
      await this.#rounds(true);
    }
  }

  /** A displaced post is missing from the board until it is decided again, so the rounds go on until then. */
  async #rounds(readFirst: boolean): Promise<void> {
    await this.#round(readFirst);
    while (this.#queue.hasDisplaced) await this.#round(false);
  }

  /** Settles one batch: it is stored, shown live-only, or refused. */
  async #round(readFirst: boolean): Promise<void> {
    try {
      const isCurrent = this.#state.name === "storing" && this.#mirror.isWhole && !this.#trimIsDue;
      if (readFirst || !isCurrent) await this.#catchUp();
      // Commands are decided against every outline. One that came during a lesser read waits for the next round.
      if (this.#mirror.isWhole) await this.#storeBatch();
      else this.#state = { name: "storing" };
    } catch (error) {
      if (error instanceof NoRoomForSession) this.#refuseForLackOfRoom();
      else this.#goLiveOnly(messageOf(error));
    }
    this.#inFlight = undefined;
    this.#record.wantTurn(false);
    this.#report(this.#state);
  }

  async #storeBatch(): Promise<void> {
    const { conf, metrics } = this.#context;
    for (let attempts = 1; !(await this.#attempt()); attempts++) {
      metrics.conflicts.inc();
      if (attempts >= conf.write_attempts_max) throw new Error("other replicas won all write_attempts_max");
      if (attempts > 1) this.#record.wantTurn(true);
      // A rival needs time to end the write that it has under way.
      if (attempts > 2) await delay((conf.write_turn_ms * attempts) / conf.write_attempts_max);
      await this.#catchUp();
    }
  }

  /** Stores the unsaved writes and then a new batch. False if a rival got in first. */
  async #attempt(): Promise<boolean> {
    if (!(await this.#mirror.flush())) return false;
    const batch = this.#plan("working");
    this.#inFlight = batch;
    const count = await traceShared(
      "store commit",
      () => batch.writes.map(({ command }) => command),
      () => this.#mirror.commit(batch.writes),
    );
    this.#inFlight = undefined;
    this.#state = { name: "storing" };
    if (batch.writes[0]?.command.type === "renew")
      this.#queue.noteRenewed(batch.writes.slice(0, count).map(({ change }) => change.effect));
    this.#settle(decisionsWithin(batch, count));
    return count > 0 || batch.writes.length === 0;
  }

  #goLiveOnly(problem: string): void {
    this.#state = { name: "live-only", problem };
    // The store may have taken the batch in flight. Planning it again would lose the ids that can show this.
    this.#showUnsaved(this.#inFlight ?? this.#plan("failing"));
  }

  #refuseForLackOfRoom(): void {
    this.#state = { name: "no-room" };
    this.#queue.refuseSubmitted(noRoom(this.#context.conf.retention_bytes_max));
    // Displaced commands were answered long ago and cannot be refused, so they go back on the board.
    if (!this.#queue.isEmpty) this.#showUnsaved(this.#plan("failing"));
  }

  #showUnsaved({ writes, decisions }: Batch): void {
    // A claim or a mark that the store did take is found when the record is next read.
    this.#mirror.showUnsaved(writes.filter(({ command }) => !mustBeStored(command)));
    this.#settle(decisions);
  }

  #plan(store: "working" | "failing"): Batch {
    return planBatch(this.#context.conf, this.#mirror, this.#queue.commands(), store);
  }

  /** A rival that deletes the record in the middle of a read makes it fail, though the store is working. */
  async #catchUp(): Promise<void> {
    for (let reads = 1; ; reads++) {
      try {
        return await this.#read();
      } catch (error) {
        if (reads === READS_MAX || !(await this.#record.wasReplaced().catch(() => false))) throw error;
      }
    }
  }

  async #read(): Promise<void> {
    const wanted = this.#wantsWhole || !this.saved || !this.#queue.isEmpty ? "whole" : "newest";
    this.#queue.addDisplaced(await this.#mirror.catchUp(wanted));
    this.#trimIsDue = false;
    // An empty record has no old registrations, so none needs renewing yet.
    if (this.#mirror.revision === 0) this.#renewals.restart(this.#mirror.postBytes, Date.now());
  }

  #settle(decisions: readonly Decision[]): void {
    const isStored = ({ post }: Decision): boolean =>
      post ? this.#mirror.isStored(post) : this.#state.name === "storing";
    this.#queue.settle(decisions.map((decision) => ({ decision, stored: isStored(decision) })));
    if (decisions.some(callsForRenewal)) this.#renewIfDue();
  }

  #renewIfDue(): void {
    if (this.#renewals.isDue(this.#mirror.postBytes, Date.now())) this.renew();
  }

  /** The next round starts with a renewal. */
  renew(): void {
    this.#renewals.restart(this.#mirror.postBytes, Date.now());
    this.#queue.addRenewal();
    this.#trimIsDue = true;
  }
}

/** Only posts, statuses, marks, claims and tasks do, so a session with none expires whole. */
function callsForRenewal({ post, agent, claim, task, changes }: Decision): boolean {
  return Boolean(post ?? agent ?? claim ?? task) || changes.some(({ effect }) => effect.type === "post");
}

function noRoom(limit: number): Refusal {
  return new Refusal(
    "LIMIT_REACHED",
    `the broker cannot reserve ${limit} bytes for another session; ` +
      "give JetStream more storage, lower retention_bytes_max, or delete an unused session",
    { row: "retention_bytes_max", limit },
  );
}
