import { isRefusal } from "@postroom/shared/refusal";
import { compareText, messageOf } from "@postroom/shared/text";
import { SESSION } from "../monitoring/health-tracker.js";
import type { Context } from "./context.js";
import { storeUnavailable } from "./post-reader.js";
import { Session } from "./session.js";
import { SessionPlaces } from "./session-places.js";
import type { WriterState } from "./writer.js";

interface Loaded {
  readonly session: Session;
  usedMs: number;
}

/** The sessions in memory. One is loaded when it is needed, and leaves when it is idle and stored. */
export class Sessions {
  readonly #context: Context;
  readonly #loaded = new Map<string, Loaded>();
  readonly #places: SessionPlaces;

  constructor(context: Context) {
    this.#context = context;
    this.#places = new SessionPlaces(context, (name) => this.#loaded.get(name)?.session.saved === false);
    context.store.onRivalWrite((name) => void this.#loaded.get(name)?.session.sync("newest"));
    context.store.onRivalSighting(({ session, paneId, isPulse }) => {
      if (isPulse) return context.pulses.add(session, paneId, Date.now());
      context.sightings.add(session, paneId, Date.now());
      this.#loaded.get(session)?.session.board.see(paneId, Date.now());
    });
  }

  get loadedCount(): number {
    return this.#loaded.size;
  }

  get loaded(): Session[] {
    return [...this.#loaded.values()].map(({ session }) => session);
  }

  /** The largest entry that the store takes. */
  get valueBytesMax(): number {
    return this.#context.store.valueBytesMax;
  }

  /** No session has writes that wait for the store. */
  get saved(): boolean {
    return this.#unsavedNames.length === 0;
  }

  /** Keeps a session in memory while `work` runs. This alone does not create it. */
  async use<T>(name: string, work: (session: Session) => T | Promise<T>): Promise<T> {
    const loaded = this.#loaded.get(name) ?? this.#load(name);
    const { session } = loaded;
    session.users++;
    try {
      return await work(session);
    } finally {
      this.#context.viewBudget.update(session);
      session.users--;
      loaded.usedMs = performance.now();
      if (session.users === 0 && !this.#worthKeeping(session)) this.#unload(session);
    }
  }

  /** As `use`, for work that creates the session if there is none. It may be run again if it is refused. */
  useToWrite<T>(name: string, work: (session: Session) => Promise<T>): Promise<T> {
    return this.#places.occupy(name, (vacate) =>
      this.use(name, async (session) => {
        try {
          return await work(session);
        } catch (error) {
          if (!isRefusal(error, "LIMIT_REACHED") || error.metadata.row !== "retention_bytes_max") throw error;
          // An expired session's bucket may be taking the room.
          await this.#places.sweepEarly();
          return await work(session);
        } finally {
          // If every write was refused, the session was never created.
          if (session.recordRead && !session.exists && session.saved) vacate();
        }
      }),
    );
  }

  /** Clears the store of what has expired. */
  sweep(): Promise<void> {
    return this.#places.sweep();
  }

  async names(): Promise<string[]> {
    try {
      const stored = await this.#context.store.sessions();
      return [...new Set([...stored, ...this.#unsavedNames])].sort(compareText);
    } catch (error) {
      throw storeUnavailable(messageOf(error));
    }
  }

  /** Retries failed and unsaved sessions, checks watched ones for other replicas' writes, and unloads idle ones. */
  async upkeep(): Promise<void> {
    const idleSince = performance.now() - this.#context.conf.session_idle_ms;
    const syncs: Promise<void>[] = [];
    for (const { session, usedMs } of this.#loaded.values()) {
      const isIdle = session.users === 0 && usedMs < idleSince && session.isAtRest;
      if (isIdle && !this.#hasOnlyCopy(session)) this.#unload(session);
      else if (session.problem || !session.saved || session.watchBuffer.isFollowed)
        syncs.push(session.sync("newest"));
      else session.expirePanes();
    }
    await Promise.all(syncs);
  }

  /** Makes a last attempt at what is unsaved, and names the sessions where it failed. */
  async close(): Promise<string[]> {
    await Promise.all(this.loaded.map((session) => session.sync("newest")));
    return this.#unsavedNames;
  }

  get #unsavedNames(): string[] {
    return this.loaded.filter(({ saved }) => !saved).map(({ name }) => name);
  }

  #load(name: string): Loaded {
    const { health, viewBudget } = this.#context;
    let previous: WriterState["name"] = "storing";
    const report = (state: WriterState): void => {
      if (this.#loaded.get(name) !== loaded) {
        // A read that outlasted the session has counted it again.
        viewBudget.remove(session);
        return;
      }
      health.report(SESSION + name, session.problem);
      if (state.name === "no-room" && previous !== "no-room" && !session.saved) {
        health.warn(SESSION + name, "live-only writes wait until the broker has room for the session");
      }
      previous = state.name;
    };
    const session = new Session(this.#context, name, report);
    const loaded: Loaded = { session, usedMs: 0 };
    this.#loaded.set(name, loaded);
    return loaded;
  }

  #unload(session: Session): void {
    this.#loaded.delete(session.name);
    this.#context.viewBudget.remove(session);
    this.#context.health.report(SESSION + session.name, undefined);
  }

  /** Whether unloading it would lose posts that no store has, or its count of dropped NATS messages. */
  #hasOnlyCopy({ name, tallies }: Session): boolean {
    return this.#places.has(name) && (!this.#context.store.durable || tallies.undecodable > 0);
  }

  /**
   * A session that was never created stays in memory only to show its count of refused NATS messages, and only
   * while no more than twice sessions_max are loaded.
   */
  #worthKeeping(session: Session): boolean {
    if (session.exists || !session.saved) return true;
    return session.tallies.undecodable > 0 && this.#loaded.size <= 2 * this.#context.conf.sessions_max;
  }
}
