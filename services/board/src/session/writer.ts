import { setImmediate as nextTurn } from "node:timers/promises";
import { messageOf } from "@postroom/shared/text";
import type { Command, Decision } from "../model/plan.js";
import type { SessionRecord } from "../record/record.js";
import { type Batch, decisionsWithin, planBatch } from "./batch.js";
import type { Context } from "./context.js";
import type { RecordMirror } from "./record-mirror.js";
import { Renewal } from "./renewal.js";

export interface Outcome {
  readonly decision: Decision;
  /** The command's effect, or for a retry its original, is in the record. */
  readonly stored: boolean;
}

interface Pending {
  readonly command: Command;
  /** Absent for a command that nobody waits on: a renewal, or one that was answered while live-only. */
  readonly answer?: (outcome: Outcome) => void;
}

/**
 * The one loop that changes a session. Commands that arrive together share a write, which is a
 * compare-and-set: if a rival replica wins it, the loop reads the rival's entries and decides again.
 */
export class Writer {
  readonly #context: Context;
  readonly #mirror: RecordMirror;
  readonly #record: SessionRecord;
  readonly #renewal: Renewal;
  readonly #report: (problem: string | undefined) => void;
  readonly #readers: Array<() => void> = [];
  #queue: Pending[] = [];
  #inFlight: Batch | undefined;
  #running = false;
  /** Why the record could not be read or written the last time, if so. */
  problem: string | undefined;

  constructor(
    context: Context,
    mirror: RecordMirror,
    record: SessionRecord,
    report: (problem: string | undefined) => void,
  ) {
    this.#context = context;
    this.#mirror = mirror;
    this.#record = record;
    this.#renewal = new Renewal(context.conf);
    this.#report = report;
  }

  /** Everything that has been answered is in the record. */
  get saved(): boolean {
    return this.#mirror.unsaved.length === 0 && !this.#redeciding;
  }

  submit(command: Command): Promise<Outcome> {
    return new Promise((answer) => {
      this.#queue.push({ command, answer });
      this.#start();
    });
  }

  /** Resolves once the board has all that any replica had stored before the call, or `problem` says why not. */
  sync(): Promise<void> {
    return new Promise((resolve) => {
      this.#readers.push(resolve);
      this.#start();
    });
  }

  /** Commands that lost their places stand at the front of the queue, behind a renewal at most. */
  get #redeciding(): boolean {
    return this.#queue.slice(0, 2).some(({ command, answer }) => !answer && command.type !== "renew");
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
      const readers = this.#readers.splice(0);
      await this.#round(readers.length > 0);
      while (this.#redeciding) await this.#round(false);
      for (const resolve of readers) resolve();
    } while (this.#queue.length + this.#readers.length > 0);
    this.#running = false;
  }

  /** Settles one batch: stored if it can be, and otherwise shown live-only. */
  async #round(readFirst: boolean): Promise<void> {
    const { conf, metrics } = this.#context;
    try {
      if (readFirst || this.problem || !this.#mirror.restored) await this.#catchUp();
      for (let attempts = 1; !(await this.#attempt()); attempts++) {
        metrics.conflicts.inc();
        if (attempts >= conf.write_attempts_max) throw new Error("other replicas won all write_attempts_max");
        if (attempts > 1) this.#record.wantTurn(true);
        await this.#catchUp();
      }
    } catch (error) {
      this.problem = messageOf(error);
      // A batch that was sent keeps its ids, by which it is recognised if it has landed after all.
      const batch = this.#inFlight ?? planBatch(conf, this.#mirror, this.#queue);
      this.#inFlight = undefined;
      this.#mirror.keep(batch.writes);
      this.#answer(batch.decisions);
    }
    this.#record.wantTurn(false);
    this.#report(this.problem);
  }

  /** False if a rival got in first. */
  async #attempt(): Promise<boolean> {
    if (!(await this.#mirror.flush())) return false;
    const batch = planBatch(this.#context.conf, this.#mirror, this.#queue);
    this.#inFlight = batch;
    const count = await this.#mirror.commit(batch.writes);
    this.#inFlight = undefined;
    this.problem = undefined;
    this.#answer(decisionsWithin(batch, count));
    return count > 0 || batch.writes.length === 0;
  }

  async #catchUp(): Promise<void> {
    const displaced = await this.#mirror.catchUp();
    const again = displaced.filter(({ type }) => type !== "renew").map((command) => ({ command }));
    if (again.length > 0) this.#queue = [...again, ...this.#queue];
    // A record that starts here has no roster of unknown age.
    if (this.#mirror.revision === 0) this.#renewal.done(this.#mirror.postBytes, Date.now());
  }

  #answer(decisions: readonly Decision[]): void {
    const settled = this.#queue.splice(0, decisions.length);
    for (const [index, decision] of decisions.entries()) {
      const stored = decision.post ? this.#mirror.isStored(decision.post) : !this.problem;
      settled[index]?.answer?.({ decision, stored });
    }
    if (decisions.some(({ post }) => post)) this.#renewIfDue();
  }

  /** Only posts call for a renewal, so a session that nobody posts to expires whole. */
  #renewIfDue(): void {
    const { postBytes } = this.#mirror;
    if (!this.#renewal.isDue(postBytes, Date.now())) return;
    this.#renewal.done(postBytes, Date.now());
    if (this.#queue[0]?.command.type !== "renew") this.#queue.unshift({ command: { type: "renew" } });
  }
}
