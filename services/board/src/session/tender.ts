import { Plan } from "../model/plan.js";
import type { TendCommand } from "../model/work/tending.js";
import type { Context } from "./context.js";
import type { DeathWatch } from "./death-watch.js";
import { RENEWAL_SHARE } from "./renewal-schedule.js";
import type { Session } from "./session.js";
import type { Sessions } from "./sessions.js";

/** A lease's stored end must be moved on well before it comes. */
const LOOKS_PER_LEASE = 8;

/** Does for claims and tasks what no call asks for: it extends, ends, offers and renews them as time passes. */
export class Tender {
  readonly #context: Context;
  readonly #sessions: Sessions;
  readonly #deaths: DeathWatch;
  #renewalDueMs = 0;
  #renewing: Promise<void> | undefined;
  #isStopped = false;

  constructor(context: Context, sessions: Sessions, deaths: DeathWatch) {
    this.#context = context;
    this.#sessions = sessions;
    this.#deaths = deaths;
  }

  get pauseMs(): number {
    const { upkeep_ms, claim_ttl_ms } = this.#context.conf;
    return Math.min(upkeep_ms, claim_ttl_ms / LOOKS_PER_LEASE, this.#renewalAgeMs / 2);
  }

  async look(): Promise<void> {
    // It may be slow, so it runs beside the looks. If the store fails it, the next look starts it again.
    if (Date.now() >= this.#renewalDueMs)
      this.#renewing ??= this.#renewTasks()
        .catch(() => {})
        .finally(() => {
          this.#renewing = undefined;
        });
    const due = this.#sessions.loaded.filter((session) => this.#isDue(session));
    await Promise.all(due.map(({ name }) => this.#sessions.use(name, (session) => this.#tend(session))));
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#renewing;
  }

  get #renewalAgeMs(): number {
    return this.#context.conf.retention_seconds * 1000 * RENEWAL_SHARE;
  }

  #isDue(session: Session): boolean {
    const { board } = session;
    if (board.claims.size + board.tasks.size === 0 || session.problem) return false;
    return Boolean(new Plan(board, this.#context.conf).decide(this.#commandFor(session))?.changes.length);
  }

  async #tend(session: Session): Promise<void> {
    await session.sync();
    if (!session.problem && this.#isDue(session)) await session.write([this.#commandFor(session)]);
  }

  #commandFor({ name }: Session): TendCommand {
    const { conf, sightings } = this.#context;
    return {
      type: "tend",
      atMs: Date.now(),
      listeningSinceMs: this.#deaths.listeningSinceMs,
      graceMs: conf.dead_after_ms,
      seenMs: (paneId) => sightings.lastMs(name, paneId),
    };
  }

  /** Renews the sessions whose tasks are growing old in the record, even if nobody is using them. */
  async #renewTasks(): Promise<void> {
    const { store } = this.#context;
    const startedMs = Date.now();
    let isComplete = true;
    for (const name of await store.sessions()) {
      if (this.#isStopped) return;
      const isRenewed = await this.#renewIfOld(name).catch(() => false);
      isComplete &&= isRenewed;
    }
    const pauseMs = Math.min(
      this.#renewalAgeMs / 2,
      isComplete ? Number.POSITIVE_INFINITY : this.#context.conf.sweep_ms,
    );
    this.#renewalDueMs = startedMs + pauseMs;
  }

  async #renewIfOld(name: string): Promise<boolean> {
    if ((await this.#context.store.oldestTaskMs(name)) > Date.now() - this.#renewalAgeMs) return true;
    return this.#sessions.use(name, async (session) => {
      await session.sync();
      const { tasks } = session.board;
      if (tasks.size + tasks.orphans().length > 0) await session.renew();
      return !session.problem;
    });
  }
}
