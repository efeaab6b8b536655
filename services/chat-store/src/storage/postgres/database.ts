import { randomUUID } from "node:crypto";
import { Refusal } from "@postroom/shared/refusal";
import { TIMER_MS_MAX } from "@postroom/shared/timer";
import pg from "pg";
import type { ChatConf } from "../../conf.js";
import { type Link, unavailable } from "./link.js";
import { describe } from "./primary.js";
import { LATEST_COMMIT } from "./sql/commits.js";
import { type CommitRow, type Flushed, HISTORY_LOST, HISTORY_UNKNOWN, type Routine } from "./sql/routine.js";

/** A commit, and how often history had gone back when it was seen. */
type Seen = CommitRow & { readonly rewinds: number };

const NOTHING_SEEN: Seen = { number: 0, id: randomUUID(), rewinds: 0 };
/** How a race is lost on a server whose default isolation is stricter than READ COMMITTED, and a deadlock. */
const RETRIED_CODES = ["40001", "23505", "40P01"];
const LOCK_TIMEOUT_CODE = "55P03";
/** A wait for a lock ends before its request does, so that it is known to have written nothing. */
const LOCK_TIMEOUT_SHARE = 2 / 3;
/** Upkeep takes its time, since no caller waits for it and one step may remove large bodies. */
const SLOW_TIMEOUTS = 20;

/** A request that may or may not have taken effect. */
class Unanswered extends Error {}

/** Calls routines on the primary. It turns each failure into a Refusal, and notices when history goes back. */
export class Database {
  readonly #link: Link;
  readonly #conf: ChatConf;
  readonly #historyWentBack: (certain: boolean) => void;
  readonly #schema: string;
  /** By routine. None is prepared, since any new connection may turn out to pass through a transaction pooler. */
  readonly #statements = new Map<string, string>();
  /** Whatever this replica remembers is part of the history that leads up to this commit. */
  #seen = NOTHING_SEEN;

  constructor(link: Link, conf: ChatConf, historyWentBack: (certain: boolean) => void) {
    this.#link = link;
    this.#conf = conf;
    this.#historyWentBack = historyWentBack;
    this.#schema = pg.escapeIdentifier(conf.postgres_schema);
  }

  /** Call it before anything that was read as of this commit is kept or shown. */
  see({ number, id }: CommitRow): void {
    if (number > this.#seen.number) this.#seen = { number, id, rewinds: this.#seen.rewinds };
  }

  /** For a routine that reads, or whose work is of no account if it is lost or done twice. */
  call<Row>(routine: Routine<Row>, values: unknown[] = [], pace?: "slow"): Promise<Row[]> {
    const timeoutMs = Math.min(TIMER_MS_MAX, this.#conf.postgres_timeout_ms * (pace ? SLOW_TIMEOUTS : 1));
    return this.#call(routine, this.#seen, values, timeoutMs).catch(refuse);
  }

  /** If the answer is lost, the same batch is sent once more, which finds out what became of it. */
  async flush<Losses>(
    routine: Routine<Flushed<Losses>>,
    values: unknown[] = [],
  ): Promise<Flushed<Losses> & { resent: boolean }> {
    const timeoutMs = this.#conf.postgres_timeout_ms;
    const [seen, batch] = [this.#seen, randomUUID()];
    const all = [batch, ...values];
    let rows: Array<Flushed<Losses>>;
    let resent = false;
    try {
      rows = await this.#call(routine, seen, all, timeoutMs);
    } catch (first) {
      if (first instanceof Refusal) throw this.#writeFailed(first);
      resent = true;
      rows = await this.#resend(routine, seen, all).catch(() => {
        const problem = `PostgreSQL did not confirm a write, which may or may not be stored: ${describe(first)}`;
        throw this.#writeFailed(new Refusal("OUTCOME_UNKNOWN", problem));
      });
    }
    const flushed = rows[0] as Flushed<Losses>;
    if (flushed.number !== null) {
      this.see({ number: flushed.number, id: flushed.id });
      this.#link.noteWrites(undefined);
    }
    return { ...flushed, resent };
  }

  /** It gives way to any call that needs its locks, and may take any time. */
  async vacuum(table: string, signal: AbortSignal): Promise<void> {
    const text = `VACUUM (INDEX_CLEANUP ON) ${this.#schema}.${table}`;
    await this.#query({ text, query_timeout: TIMER_MS_MAX }, signal).catch(refuse);
  }

  async #resend<Row>(routine: Routine<Row>, seen: Seen, values: unknown[]): Promise<Row[]> {
    const timeoutMs = this.#conf.postgres_timeout_ms;
    await this.#link.probed(timeoutMs);
    // The batch names the commit that it came after. The server must also have those seen since.
    await this.call(LATEST_COMMIT);
    if (seen.rewinds !== this.#seen.rewinds) throw unavailable("history went back");
    return this.#call(routine, seen, values, timeoutMs);
  }

  #writeFailed(refusal: Refusal): Refusal {
    this.#link.noteWrites(`writes fail: ${refusal.detail.replace(/^PostgreSQL:? /, "")}`);
    return refusal;
  }

  async #call<Row>(routine: Routine<Row>, seen: Seen, given: unknown[], timeoutMs: number): Promise<Row[]> {
    const values = [Math.ceil(timeoutMs * LOCK_TIMEOUT_SHARE), seen.number, seen.id, ...given];
    const { name } = routine;
    const text = this.#statements.get(name) ?? this.#newStatement(name, values.length);
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#query({ text, values, query_timeout: timeoutMs });
      } catch (error) {
        if (!(error instanceof pg.DatabaseError)) throw error;
        const { code = "" } = error;
        if (RETRIED_CODES.includes(code) && attempt < this.#conf.commit_attempts_max) continue;
        if (code === LOCK_TIMEOUT_CODE)
          throw unavailable(
            "a lock was held for too long, perhaps by a write that waits for a synchronous standby",
          );
        if (code === HISTORY_LOST || code === HISTORY_UNKNOWN) this.#lostHistory(seen, code === HISTORY_LOST);
        else this.#link.doubt();
        throw unavailable(describe(error));
      }
    }
  }

  #newStatement(name: string, parameters: number): string {
    const text = `SELECT * FROM ${this.#schema}.${name}(${Array.from({ length: parameters }, (_, at) => `$${at + 1}`)})`;
    this.#statements.set(name, text);
    return text;
  }

  /** Throws a Refusal if nothing was sent, a DatabaseError if the server undid the request, or else Unanswered. */
  async #query<Row>(query: pg.QueryConfig & { query_timeout: number }, signal?: AbortSignal): Promise<Row[]> {
    const { primary } = this.#link;
    const client = await primary.pool.connect().catch((error: unknown) => {
      this.#link.doubt();
      throw unavailable(describe(error));
    });
    // When the wait for a standby is cancelled, the server reports success, with only a warning.
    let unconfirmed = false;
    const hearNotice = ({ routine }: { routine: string | undefined }): void => {
      unconfirmed ||= routine === "SyncRepWaitForLSN";
    };
    const abort = (): void => void client.connection.stream.destroy();
    client.on("notice", hearNotice);
    signal?.addEventListener("abort", abort);
    let broken = false;
    try {
      const { rows } = await client.query(query);
      if (unconfirmed) throw new Error("the wait for a standby was cancelled");
      if (primary.closed) throw new Error("the connection was closed");
      return rows;
    } catch (error) {
      if (wasUndone(error)) throw error;
      broken = true;
      this.#link.doubt();
      const late = describe(error) === "Query read timeout";
      throw new Unanswered(
        late ? `no answer came within ${query.query_timeout} ms (postgres_timeout_ms)` : describe(error),
      );
    } finally {
      client.off("notice", hearNotice);
      signal?.removeEventListener("abort", abort);
      client.release(broken);
    }
  }

  /** The link is dropped for a moment, so that every write that was decided on the lost history is refused. */
  #lostHistory(missing: Seen, certain: boolean): void {
    // An old commit that has been pruned says nothing of the latest, which the next call will name.
    if (missing.rewinds !== this.#seen.rewinds || (!certain && missing !== this.#seen)) return;
    this.#seen = { ...NOTHING_SEEN, rewinds: missing.rewinds + 1 };
    this.#link.drop(
      certain
        ? "history went back: commits that this replica saw are gone"
        : "this replica was away too long",
    );
    this.#historyWentBack(certain);
  }
}

/**
 * Classes 08 and 57P end the connection, which can come after the commit. Those of the disk and the system can too,
 * unless their severity is a plain error. That word is translated, so nothing else may depend on it.
 */
function wasUndone(error: unknown): boolean {
  if (!(error instanceof pg.DatabaseError)) return false;
  const { code = "", severity } = error;
  return !/^(08|57P)/.test(code) && (severity === "ERROR" || !/^(53|58|XX)/.test(code));
}

function refuse(error: unknown): never {
  throw error instanceof Refusal ? error : unavailable(describe(error));
}
