import { randomUUID } from "node:crypto";
import { limitReached } from "@postroom/shared/refusal";
import type { Agent } from "../model/agents/agent.js";
import type { Board } from "../model/board.js";
import type { Command, Decision } from "../model/plan.js";
import { encode } from "../record/codec.js";
import type { Creation, Entry, SessionRecord } from "../record/record.js";
import type { Outcome } from "./command-queue.js";
import type { Context } from "./context.js";
import { EventReader } from "./event-reader.js";
import { PostReader } from "./post-reader.js";
import { RecordMirror, type RestoreCounts } from "./record-mirror.js";
import type { Wanted } from "./sequels.js";
import type { Tenant } from "./view-budget.js";
import { WatchBuffer } from "./watch-buffer.js";
import { Writer, type WriterState } from "./writer.js";

export interface Receipt extends Decision {
  /** The store took it. The store that keeps nothing takes everything, but nothing is durable there. */
  readonly stored: boolean;
  readonly durable: boolean;
}

type Tally = "duplicates" | "dropped" | "writeErrors" | "undecodable";

/** One session in memory. It reads its record on first use. */
export class Session implements Tenant {
  readonly #context: Context;
  readonly #mirror: RecordMirror;
  readonly #record: SessionRecord;
  readonly #writer: Writer;
  readonly name: string;
  readonly posts: PostReader;
  readonly events: EventReader;
  readonly watchBuffer: WatchBuffer;
  readonly tallies: Record<Tally, number> = { duplicates: 0, dropped: 0, writeErrors: 0, undecodable: 0 };
  /** The calls that are using it, watches included. */
  users = 0;

  constructor(context: Context, name: string, report: (state: WriterState) => void) {
    this.#context = context;
    this.name = name;
    const record = context.store.record(name);
    this.#record = record;
    this.watchBuffer = new WatchBuffer(
      context.conf.watch_buffer_events,
      (ordinal) => this.board.posts.index.get(ordinal)?.post,
      (count) => this.count("dropped", count),
    );
    this.#mirror = new RecordMirror(context, record, this.watchBuffer, () => context.viewBudget.update(this));
    this.#writer = new Writer(context, this.#mirror, record, report);
    this.posts = new PostReader(context, record, this.#mirror);
    this.events = new EventReader(record);
  }

  /** Replaced whenever the record is read whole, so it must not be kept across an await. */
  get board(): Board {
    return this.#mirror.board;
  }

  get restored(): RestoreCounts | undefined {
    return this.#mirror.restored;
  }

  /** The record has been read at least once, so the head and the roster are known. */
  get recordRead(): boolean {
    return this.#mirror.restored !== undefined;
  }

  /** The board has the outline of every post in the record. Otherwise it has only the newest, if any. */
  get isWhole(): boolean {
    return this.#mirror.isWhole;
  }

  /** The record has not been read whole and nothing has been written live-only, so the board would mislead. */
  get nothingKnown(): boolean {
    return !this.isWhole && this.saved;
  }

  /** The record has entries, or once had. */
  get exists(): boolean {
    return this.#mirror.revision > 0;
  }

  /** Rises each time that the session is found deleted. */
  get deletions(): number {
    return this.#mirror.deletions;
  }

  /** Rises each time that an import puts posts behind the head. */
  get backfills(): number {
    return this.#mirror.backfills;
  }

  get durableOrdinal(): number {
    return this.#context.store.durable ? this.#mirror.storedHead : 0;
  }

  /** Why the session is live-only, if it is. */
  get problem(): string | undefined {
    return this.#writer.problem;
  }

  /** Nothing that has been answered waits for the store. */
  get saved(): boolean {
    return this.#writer.saved;
  }

  get durable(): boolean {
    return this.#context.store.durable && this.saved && !this.problem;
  }

  get storedPosts(): number {
    return this.#context.store.durable ? this.#mirror.storedPosts : 0;
  }

  /** Over all sessions. */
  get intakeLost(): number {
    return this.#context.intakeLost;
  }

  /** Its writer has nothing to do, and nothing waits for the store. */
  get isAtRest(): boolean {
    return this.#writer.isIdle && this.saved;
  }

  get heldBytes(): number {
    return this.#mirror.postsInMemory.reduce((sum, { index }) => sum + index.heldBytes, 0);
  }

  get outlineBytes(): number {
    return this.#mirror.postsInMemory.reduce((sum, { outlineBytes }) => sum + outlineBytes, 0);
  }

  shedPosts(bytes: number): void {
    this.#mirror.shedPosts(bytes);
  }

  shedOutlines(): void {
    const isOnlyWatched = this.users === this.watchBuffer.watcherCount;
    if (isOnlyWatched && this.isAtRest && this.#context.store.durable) this.#mirror.shedOutlines();
  }

  count(tally: Tally, by = 1): void {
    this.tallies[tally] += by;
    this.#context.metrics[tally].inc(by);
  }

  /** Takes the commands in order. Throws LIMIT_REACHED past unsaved_bytes_max, or if the store has no room. */
  async write(commands: readonly Command[]): Promise<Receipt[]> {
    const limit = this.#context.conf.unsaved_bytes_max;
    const isFull = (): boolean => this.problem !== undefined && this.#context.unsavedBytes >= limit;
    if (isFull()) await this.sync();
    if (isFull()) throw limitReached("unsaved_bytes_max", limit, "too many writes wait for the store");
    const outcomes = await Promise.all(commands.map((command) => this.#writer.submit(command)));
    return outcomes.map((outcome) => this.#receiptOf(outcome));
  }

  /**
   * Brings the board up to date with other replicas and stores what is unsaved, if the record allows.
   * With "newest", outlines that have been shed are not read again, and an agent or a claim may lag.
   */
  async sync(wanted: Wanted = "whole"): Promise<void> {
    await this.#writer.sync(wanted);
    this.expirePanes();
  }

  /** Writes the roster, agents, claims and tasks again, if the record allows. */
  async renew(): Promise<void> {
    this.#writer.renew();
    await this.sync();
  }

  /** Makes the session from entries whose newest ordinal is `head`, unless it exists. */
  create(entries: readonly Entry[], head: number): Promise<Creation> {
    return this.#writer.replaceRecord(async () => {
      if (this.exists || !this.saved) return "exists";
      // The last entry releases no claim. It is there to store the head and the intake mark, which must not
      // fall behind those of a deleted session of this name.
      const progress = { head: Math.max(head, this.board.head), intake: this.board.intake };
      const last = encode({ ...progress, effect: { type: "release", key: "" } }, randomUUID());
      return this.#record.create([...entries, last], progress.head);
    });
  }

  /** False if there was nothing to delete. */
  delete(): Promise<boolean> {
    return this.#writer.replaceRecord(async () => {
      const deleted = this.exists && (await this.#record.remove(this.board));
      for (const tally of Object.keys(this.tallies) as Tally[]) this.tallies[tally] = 0;
      return deleted;
    });
  }

  /** Notes that a pane has made a call, here and on the other replicas. It writes nothing. */
  see(paneId: string): void {
    const { sightings, store } = this.#context;
    const nowMs = Date.now();
    sightings.add(this.name, paneId, nowMs);
    this.board.see(paneId, nowMs);
    store.shareSighting({ session: this.name, paneId, isPulse: false });
  }

  /** As `see`, for a call that shows only that the pane is alive. */
  feelPulse(paneId: string): void {
    this.#context.pulses.add(this.name, paneId, Date.now());
    this.#context.store.shareSighting({ session: this.name, paneId, isPulse: true });
  }

  lastSeenMs({ paneId, lastSeenMs }: Agent): number {
    return Math.max(lastSeenMs, this.#context.sightings.lastMs(this.name, paneId));
  }

  /** When the agent last gave any sign of life. */
  lastAliveMs(agent: Agent): number {
    return Math.max(this.lastSeenMs(agent), this.#context.pulses.lastMs(this.name, agent.paneId));
  }

  /** A pane unseen for retention_seconds leaves the roster and the agents, as its entries leave the record. */
  expirePanes(): void {
    const { board } = this;
    const { edition } = board.roster;
    const sinceMs = Date.now() - this.#context.conf.retention_seconds * 1000;
    board.roster.removeSilentSince(sinceMs);
    const agentsLeft = board.agents.removeUnseenSince(sinceMs);
    if (agentsLeft) board.agentsEdition++;
    if (agentsLeft || board.roster.edition !== edition) this.watchBuffer.announce(board.head);
  }

  #receiptOf({ decision, stored }: Outcome): Receipt {
    const { verdict, post } = decision;
    const { store, metrics } = this.#context;
    if (verdict === "duplicate") this.count("duplicates");
    if (verdict === "accepted" && post) metrics.posts.inc();
    if (!stored && (verdict === "accepted" || verdict === "duplicate")) this.count("writeErrors");
    return { ...decision, stored, durable: stored && store.durable };
  }
}
