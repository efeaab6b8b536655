import { limitReached } from "@postroom/shared/refusal";
import { compareText, messageOf } from "@postroom/shared/text";
import { SESSION } from "../monitoring/health-tracker.js";
import type { Context } from "./context.js";
import { Session, storeUnavailable } from "./session.js";
import type { WriterState } from "./writer.js";

interface Loaded {
  readonly session: Session;
  /** Calls that are using the session, and how many of those may create it. */
  users: number;
  creators: number;
  usedMs: number;
}

/** The sessions in memory. One is loaded when it is needed, and leaves when it is idle and stored. */
export class Sessions {
  readonly #context: Context;
  readonly #loaded = new Map<string, Loaded>();
  /** The sessions that count against sessions_max: those in the store, and those that this process is writing. */
  readonly #counted = new Set<string>();
  #listing: Promise<void> | undefined;

  constructor(context: Context) {
    this.#context = context;
    context.store.onRivalWrite((name) => void this.#loaded.get(name)?.session.sync());
  }

  get loadedCount(): number {
    return this.#loaded.size;
  }

  /** No session has writes that wait for the store. */
  get saved(): boolean {
    return [...this.#loaded.values()].every(({ session }) => session.saved);
  }

  /** Keeps a session in memory while `work` runs. This alone does not create it. */
  async use<T>(name: string, work: (session: Session) => T | Promise<T>): Promise<T> {
    const loaded = this.#loaded.get(name) ?? this.#load(name);
    loaded.users++;
    try {
      return await work(loaded.session);
    } finally {
      loaded.users--;
      loaded.usedMs = performance.now();
      if (loaded.users === 0 && !this.#worthKeeping(name, loaded.session)) this.#unload(name);
    }
  }

  /** As `use`, for work that creates the session if there is none. */
  async useToWrite<T>(name: string, work: (session: Session) => Promise<T>): Promise<T> {
    if (!this.#counted.has(name)) {
      // While the store is away, only the sessions already known are counted.
      await this.#relist().catch(() => {});
      const { sessions_max } = this.#context.conf;
      if (!this.#counted.has(name) && this.#counted.size >= sessions_max) {
        throw limitReached("sessions_max", sessions_max, "there is no room for another session");
      }
      this.#counted.add(name);
    }
    const loaded = this.#loaded.get(name) ?? this.#load(name);
    return this.use(name, async (session) => {
      loaded.creators++;
      try {
        return await work(session);
      } finally {
        // If every write was refused, the session was never created.
        const isEmpty = session.recordRead && !session.exists && session.saved;
        if (--loaded.creators === 0 && isEmpty) this.#counted.delete(name);
      }
    });
  }

  async names(): Promise<string[]> {
    try {
      const stored = await this.#context.store.sessions();
      const unstored = [...this.#loaded.keys()].filter((name) => this.#counted.has(name));
      return [...new Set([...stored, ...unstored])].sort(compareText);
    } catch (error) {
      throw storeUnavailable(messageOf(error));
    }
  }

  /** Retries failed and unsaved sessions, checks watched ones for other replicas' writes, and unloads idle ones. */
  async upkeep(): Promise<void> {
    const idleSince = performance.now() - this.#context.conf.session_idle_ms;
    const syncs: Promise<void>[] = [];
    for (const [name, { session, users, usedMs }] of this.#loaded) {
      const isOnlyCopy = !session.saved || (!this.#context.store.durable && session.exists);
      if (users === 0 && usedMs < idleSince && !isOnlyCopy) this.#unload(name);
      else if (session.problem || !session.saved || session.watchBuffer.watched) syncs.push(session.sync());
      else session.expireRoster();
    }
    await Promise.all(syncs);
  }

  /** Makes a last attempt at what is unsaved, and names the sessions where it failed. */
  async close(): Promise<string[]> {
    await Promise.all([...this.#loaded.values()].map(({ session }) => session.sync()));
    return [...this.#loaded].filter(([, { session }]) => !session.saved).map(([name]) => name);
  }

  #load(name: string): Loaded {
    const { health } = this.#context;
    let previous: WriterState["name"] = "storing";
    const report = (state: WriterState): void => {
      if (this.#loaded.get(name) !== loaded) return;
      health.report(SESSION + name, session.problem);
      if (state.name === "no-room" && previous !== "no-room" && !session.saved) {
        health.warn(SESSION + name, "live-only writes wait until the broker has room for the session");
      }
      previous = state.name;
    };
    const session = new Session(this.#context, name, report);
    const loaded: Loaded = { session, users: 0, creators: 0, usedMs: 0 };
    this.#loaded.set(name, loaded);
    return loaded;
  }

  #unload(name: string): void {
    this.#loaded.delete(name);
    this.#context.health.report(SESSION + name, undefined);
  }

  /**
   * A session that was never created stays in memory only to show its count of refused NATS messages, and only
   * while no more than sessions_max are loaded.
   */
  #worthKeeping(name: string, session: Session): boolean {
    if (session.exists || this.#counted.has(name)) return true;
    return session.tallies.undecodable > 0 && this.#loaded.size <= this.#context.conf.sessions_max;
  }

  /** Counts the stored sessions afresh. Concurrent callers share one listing, so their writes stay in order. */
  #relist(): Promise<void> {
    this.#listing ??= this.#context.store
      .sessions()
      .then((stored) => {
        for (const name of this.#counted) if (!this.#loaded.has(name)) this.#counted.delete(name);
        for (const name of stored) this.#counted.add(name);
      })
      .finally(() => {
        this.#listing = undefined;
      });
    return this.#listing;
  }
}
