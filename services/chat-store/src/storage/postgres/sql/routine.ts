/**
 * A function in the database. Every request is one call of one: a single round trip and a transaction of its own,
 * with plans that the server keeps. So it needs nothing of a session, and works behind a transaction pooler.
 */
export interface Routine<Row = never> {
  readonly name: string;
  readonly sql: string;
  /** Never set. It carries the type of the rows. */
  readonly row?: Row;
}

export interface RoutineText {
  readonly parameters?: string;
  /** The columns of its rows. */
  readonly returns: string;
  readonly variables?: string;
  readonly body: string;
  /** It only reads, and all its statements see one moment. */
  readonly stable?: boolean;
}

/** The error codes that say the caller's latest commit is gone: for certain, or perhaps only because it is old. */
export const HISTORY_LOST = "PR001";
export const HISTORY_UNKNOWN = "PR002";

/**
 * A plan is kept while its tables grow from nothing, so it must not depend on their sizes. Each statement is written
 * to follow one index, and these leave the planner no other way.
 */
const SETTINGS = `SET search_path FROM CURRENT SET plan_cache_mode = force_generic_plan SET jit = off
  SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_memoize = off`;

/** The locks that are held to the end of a transaction. Rooms are locked before `membership`, and that before `clock`. */
const LOCKS = ["membership", "clock", "index", "sweep"] as const;

/** As PERFORM, for one call in a routine. An assignment needs no executor, whose start costs more than the call. */
function perform(call: string): string {
  return `_ignored := ${call};`;
}

export function lock(name: (typeof LOCKS)[number]): string {
  return perform(`pg_advisory_xact_lock('store'::regclass::oid::int, ${LOCKS.indexOf(name)})`);
}

/** For work that is safe to lose in a crash. The next flush covers it. */
export const UNFLUSHED = perform("set_config('synchronous_commit', 'off', true)");

/**
 * The condition that a row of `table` is of one room, and has one of `values` in `column`. Each value is looked up by
 * itself: given `column = ANY (values)`, the planner may read all the room's rows. Join it to no other condition that
 * an index could serve.
 */
export function amongRows(table: string, room: string, column: string, values: string): string {
  return `ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM ${table} WHERE room_id = ${room} AND ${column} = wanted) FROM unnest(${values}) wanted))`;
}

/** The condition that a name starts with `_prefix` and sorts after `_after`. No name is longer than the padding. */
export function inPage(column: string): string {
  return `${column} > _after AND ${column} >= _prefix AND ${column} <= _prefix || repeat(chr(1114111), 128)`;
}

/**
 * Each call names the latest commit that its replica has seen, and fails if the server's history lacks that. It also
 * bounds its waits for locks, since the server would go on waiting after the replica has hung up.
 */
export function routine<Row>(name: string, text: RoutineText): Routine<Row> {
  const parameters = ["_lock_timeout text, _seen bigint, _seen_id uuid", text.parameters].filter(Boolean);
  const sql = `
CREATE OR REPLACE FUNCTION ${name}(${parameters.join(", ")}) RETURNS TABLE (${text.returns})
LANGUAGE plpgsql ${text.stable ? "STABLE" : ""} ${SETTINGS} AS $$
#variable_conflict use_column
DECLARE _ignored text; ${text.variables ?? ""}
BEGIN
  ${perform("set_config('lock_timeout', _lock_timeout, true)")}
  IF pg_is_in_recovery() THEN
    RAISE 'the server is a standby' USING ERRCODE = 'read_only_sql_transaction';
  ELSIF _seen > 0 AND NOT EXISTS (SELECT FROM commits WHERE number = _seen AND id = _seen_id) THEN
    RAISE 'the latest commit that this replica saw is gone' USING ERRCODE =
      CASE WHEN _seen < (SELECT min(number) FROM commits) THEN '${HISTORY_UNKNOWN}' ELSE '${HISTORY_LOST}' END;
  END IF;
  ${text.body}
END $$;`;
  return { name, sql };
}

/** A row of `commits`. */
export interface CommitRow {
  readonly number: number;
  readonly id: string;
}

/** `number` is null if all was lost, so that nothing was flushed. */
export interface Flushed<Losses> {
  readonly number: number | null;
  readonly id: string;
  readonly losses: Losses | null;
}

/**
 * A routine whose work is flushed, and confirmed by a standby if the server has a synchronous one. Its body sets
 * `_losses` and `_news`, and clears `_flush` if it has nothing to keep. Called again with the same `_batch`, it does
 * no more than give the same losses after a flush of its own.
 *
 * The clock is locked from the last statement until the commit is visible, so commits show in the order of their
 * numbers.
 */
export function flushingRoutine<Losses>(
  name: string,
  text: Pick<RoutineText, "parameters" | "variables" | "body">,
): Routine<Flushed<Losses>> {
  return routine(name, {
    parameters: ["_batch uuid", text.parameters].filter(Boolean).join(", "),
    returns: "number bigint, id uuid, losses json",
    variables: `_losses json; _news json := '[]'; _flush boolean := true; ${text.variables ?? ""}`,
    body: `
  ${perform("set_config('client_min_messages', 'warning', true)")}
  ${perform("pg_advisory_xact_lock(uuid_hash_extended(_batch, 0))")}
  SELECT losses INTO _losses FROM commits WHERE number > _seen AND id = _batch;
  IF FOUND THEN
    _batch := gen_random_uuid();
  ELSE
    ${text.body}
  END IF;
  IF NOT _flush THEN
    ${UNFLUSHED}
    RETURN QUERY SELECT NULL::bigint, _batch, _losses;
    RETURN;
  ELSIF current_setting('synchronous_commit') NOT IN ('on', 'remote_apply') THEN
    ${perform("set_config('synchronous_commit', 'on', true)")}
  END IF;
  ${lock("clock")}
  RETURN QUERY INSERT INTO commits (id, losses, news) VALUES (_batch, _losses, _news) RETURNING number, id, losses;`,
  });
}
