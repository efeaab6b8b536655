import { setImmediate as nextTurn } from "node:timers/promises";
import type { Host } from "@postroom/server/service";
import { Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import type { ChatConf } from "../../conf.js";
import { flushMetrics, type ObserveFlush } from "../flush-metrics.js";
import type { Commit } from "../layout/commit.js";
import { type Journal, UnsureWrite } from "./journal.js";
import type { OpenRooms } from "./open-rooms.js";

/**
 * Makes commits durable. Those that arrive during one flush share the next. Each time the journal fills,
 * a checkpoint moves it into LMDB while a second file takes writes; if that fills too, writes wait.
 */
export class DiskWriter {
  readonly #journal: Journal;
  readonly #rooms: OpenRooms;
  readonly #conf: ChatConf;
  readonly #host: Host;
  readonly #observeFlush: ObserveFlush;
  #group: { readonly commits: Commit[]; readonly flushed: Promise<void> } | undefined;
  /** The end of the line of work on the journal. Never rejects. */
  #line: Promise<unknown> = Promise.resolve();
  /** Whether the latest checkpoint succeeded. */
  #checkpointed: Promise<boolean>;
  #retry: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(journal: Journal, rooms: OpenRooms, conf: ChatConf, host: Host) {
    this.#journal = journal;
    this.#rooms = rooms;
    this.#conf = conf;
    this.#host = host;
    this.#observeFlush = flushMetrics(host.metrics);
    this.#checkpointed = this.#checkpointAside();
  }

  /** Resolves once the commit is flushed and shows in its room. */
  write(commit: Commit): Promise<void> {
    // The last checkpoint deletes the journal, so nothing may be written beside it.
    if (this.#closed) throw new Refusal("STORE_UNAVAILABLE", "the store is closing");
    if (!this.#group) {
      const commits: Commit[] = [];
      this.#group = { commits, flushed: this.#inLine(() => this.#flush(commits)) };
    }
    this.#group.commits.push(commit);
    return this.#group.flushed;
  }

  /** Leaves everything in LMDB if the disk allows; otherwise the journal stays for the next start. */
  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#retry);
    await this.#line;
    await this.#checkpointed;
    try {
      this.#journal.rotate();
      await this.#checkpoint();
    } catch (error) {
      this.#host.log.warn({ problem: messageOf(error) }, "the journal is kept for the next start");
    }
  }

  async #flush(commits: readonly Commit[]): Promise<void> {
    // Whatever else this turn of the event loop brings joins the group.
    await nextTurn();
    this.#group = undefined;
    if (this.#journal.size >= this.#conf.journal_bytes_max) await this.#rotate();
    const startedMs = performance.now();
    await this.#journal.append(commits);
    let messages = 0;
    for (const commit of commits) {
      this.#rooms.apply(commit);
      messages += commit.rows.length;
    }
    this.#observeFlush(startedMs, messages);
  }

  async #rotate(): Promise<void> {
    if (!(await this.#checkpointed)) await this.#checkpoint();
    this.#journal.rotate();
    this.#checkpointed = this.#checkpointAside();
  }

  async #checkpoint(): Promise<void> {
    await this.#rooms.checkpoint();
    await this.#journal.dropRetired();
  }

  #checkpointAside(): Promise<boolean> {
    return this.#checkpoint().then(
      () => true,
      (error: unknown) => {
        this.#host.log.error({ problem: messageOf(error) }, "a checkpoint failed; the journal is kept");
        return false;
      },
    );
  }

  #inLine(work: () => Promise<void>): Promise<void> {
    const done = this.#line.then(work).then(
      () => this.#recovered(),
      (error: unknown) => Promise.reject(this.#failed(error)),
    );
    this.#line = done.catch(() => {});
    return done;
  }

  #recovered(): void {
    if (!this.#retry) return;
    clearTimeout(this.#retry);
    this.#retry = undefined;
    this.#host.health.report(undefined);
  }

  /** A server that says NOT_SERVING may get no more writes, so it tries the disk by itself. */
  #failed(error: unknown): Refusal {
    const problem = `the disk refused a write: ${messageOf(error)}`;
    this.#host.health.report(problem);
    clearTimeout(this.#retry);
    if (!this.#closed)
      this.#retry = setTimeout(() => this.#inLine(() => this.#probe()), this.#conf.disk_retry_ms);
    return new Refusal(error instanceof UnsureWrite ? "OUTCOME_UNKNOWN" : "STORE_UNAVAILABLE", problem);
  }

  async #probe(): Promise<void> {
    if (this.#journal.size >= this.#conf.journal_bytes_max) await this.#rotate();
    await this.#journal.probe();
  }
}
