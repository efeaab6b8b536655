import { setTimeout as delay, setImmediate as nextTurn } from "node:timers/promises";
import { failedWith } from "@postroom/broker/error";
import { findMessage } from "@postroom/broker/jetstream/reads";
import { storeAfter } from "@postroom/broker/jetstream/writes";
import { messageOf } from "@postroom/shared/text";
import type { Logger } from "pino";
import { z } from "zod";
import type { ChatConf } from "../../conf.js";
import type { Job } from "../compactor.js";
import { Sweep, streamState } from "./sweep.js";
import type { SweptShard } from "./swept-shard.js";

/** In units of page_keep_ms. A sweep that is under way renews its note each time that one has passed. */
const CLAIM_KEEPS = 3;

/** The last message on a shard's subject for sweeps, by which replicas take turns. */
const NOTE = z.object({
  /** No sweep is to start for `restMs` after `atMs`. */
  atMs: z.number(),
  restMs: z.number(),
  /** The newest page that a finished sweep has judged. */
  sweptPage: z.number(),
});
type Note = z.infer<typeof NOTE>;

/** Sweeps a shard now and then, on whichever replica finds first that it is due. */
export class Sweeper {
  readonly #shard: SweptShard;
  readonly #conf: ChatConf;
  readonly #log: Logger;
  readonly #closing = new AbortController();
  #noteSeq = 0;

  constructor(shard: SweptShard, conf: ChatConf, log: Logger) {
    this.#shard = shard;
    this.#conf = conf;
    this.#log = log;
  }

  start(): void {
    // It ends only by being closed.
    this.#keepSweeping().catch(() => {});
  }

  close(): void {
    this.#closing.abort();
  }

  async #keepSweeping(): Promise<never> {
    const { signal } = this.#closing;
    for (;;) {
      await delay(this.#conf.page_keep_ms, undefined, { signal, ref: false });
      if (this.#shard.link.outage) continue;
      await this.#sweepIfDue().catch((error: unknown) => {
        if (signal.aborted || failedWith(error, "conflict")) return;
        this.#log.warn(
          { problem: messageOf(error) },
          "a sweep of unused pages failed; it will be tried again",
        );
      });
    }
  }

  async #sweepIfDue(): Promise<void> {
    const { link, subjects } = this.#shard;
    const last = await findMessage(link, subjects.logStream, { last_by_subj: subjects.sweep });
    const { atMs, restMs, sweptPage } = parseNote(last?.data);
    // The note of a replica whose clock is far ahead holds nobody up.
    if (Math.abs(Date.now() - atMs) < restMs) return;
    if ((await streamState(this.#shard, subjects.pageStream)).last_seq === sweptPage) return;
    this.#noteSeq = last?.seq ?? 0;
    await this.#sweep(sweptPage);
  }

  async #sweep(sweptPage: number): Promise<void> {
    const { page_keep_ms: keepMs, sweep_percent: percent } = this.#conf;
    const { signal } = this.#closing;
    let claimedMs = -Infinity;
    let freedBytes = 0;
    let claiming = Promise.resolve();
    const job: Job = {
      signal,
      processed: (bytes) => {
        freedBytes += bytes;
      },
      turn: async () => {
        await nextTurn(undefined, { signal });
        if (performance.now() - claimedMs < keepMs) return;
        claimedMs = performance.now();
        claiming = claiming.then(() => this.#note(CLAIM_KEEPS * keepMs, sweptPage));
        await claiming;
      },
    };
    await job.turn();
    const startedMs = performance.now();
    const sweep = await Sweep.start(this.#shard, job);
    await sweep.mark();
    const markMs = performance.now() - startedMs;
    if (sweep.hasGarbage) {
      await delay(keepMs, undefined, { signal, ref: false });
      await sweep.deleteGarbage();
    }
    const { obstacle, metImports, lastPage } = sweep;
    // The pause before the next sweep keeps the marking to sweep_percent of the time. Deleting is not counted,
    // since those pages had to go sooner or later.
    await this.#note((markMs * (100 - percent)) / percent, obstacle || metImports ? sweptPage : lastPage);
    if (obstacle) throw obstacle;
    if (freedBytes > 0) this.#log.info({ bytes: freedBytes }, "deleted unused pages");
  }

  /** Throws a conflict if another replica has taken over. */
  async #note(restMs: number, sweptPage: number): Promise<void> {
    const { link, subjects } = this.#shard;
    const data = JSON.stringify({ atMs: Date.now(), restMs, sweptPage } satisfies Note);
    this.#noteSeq = await storeAfter(link, this.#noteSeq, { subject: subjects.sweep, data });
  }
}

function parseNote(data: Buffer | undefined): Note {
  try {
    return NOTE.parse(JSON.parse(String(data)));
  } catch {
    return { atMs: 0, restMs: 0, sweptPage: 0 };
  }
}
