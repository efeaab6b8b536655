import { limitReached } from "@postroom/shared/refusal";
import { compareText, messageOf } from "@postroom/shared/text";
import type { Context } from "./context.js";
import { Session, storeUnavailable } from "./session.js";

interface Loaded {
  readonly session: Session;
  users: number;
  usedMs: number;
}

/** The sessions in memory. One is loaded when it is needed, and leaves when it is idle and stored. */
export class Sessions {
  readonly #context: Context;
  readonly #loaded = new Map<string, Loaded>();
  /** The sessions that count against sessions_max: those in the store, and those written to here. */
  readonly #written = new Set<string>();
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
    if (!this.#written.has(name)) {
      // While the store is away, the limit is held against the sessions that are known.
      await this.#relist().catch(() => {});
      const { sessions_max } = this.#context.conf;
      if (!this.#written.has(name) && this.#written.size >= sessions_max) {
        throw limitReached("sessions_max", sessions_max, "there is no room for another session");
      }
      this.#written.add(name);
    }
    return this.use(name, work);
  }

  async names(): Promise<string[]> {
    try {
      const stored = await this.#context.store.sessions();
      const unstored = [...this.#loaded.keys()].filter((name) => this.#written.has(name));
      return [...new Set([...stored, ...unstored])].sort(compareText);
    } catch (error) {
      throw storeUnavailable(messageOf(error));
    }
  }

  /** Tries failed sessions again, checks watched ones for writes that no hint told of, and unloads idle ones. */
  async upkeep(): Promise<void> {
    const idleSince = performance.now() - this.#context.conf.session_idle_ms;
    const syncs: Promise<void>[] = [];
    for (const [name, { session, users, usedMs }] of this.#loaded) {
      const isOnlyCopy = !session.saved || (!this.#context.store.durable && session.exists);
      if (users === 0 && usedMs < idleSince && !isOnlyCopy) this.#unload(name);
      else if (session.problem || session.watchBuffer.watched) syncs.push(session.sync());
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
    const report = (problem: string | undefined): void => {
      if (this.#loaded.get(name) === loaded) this.#context.health.report(`session ${name}`, problem);
    };
    const loaded: Loaded = { session: new Session(this.#context, name, report), users: 0, usedMs: 0 };
    this.#loaded.set(name, loaded);
    return loaded;
  }

  #unload(name: string): void {
    this.#loaded.delete(name);
    this.#context.health.report(`session ${name}`, undefined);
  }

  /** A session that has had only unreadable messages stays for its count, but cannot crowd out real ones. */
  #worthKeeping(name: string, session: Session): boolean {
    if (session.exists || this.#written.has(name)) return true;
    return session.tallies.undecodable > 0 && this.#loaded.size <= this.#context.conf.sessions_max;
  }

  /** First writes that come together share one listing, and so keep their order. */
  #relist(): Promise<void> {
    this.#listing ??= this.#context.store
      .sessions()
      .then((stored) => {
        for (const name of this.#written) if (!this.#loaded.has(name)) this.#written.delete(name);
        for (const name of stored) this.#written.add(name);
      })
      .finally(() => {
        this.#listing = undefined;
      });
    return this.#listing;
  }
}
