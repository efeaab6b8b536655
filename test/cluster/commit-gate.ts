import pg from "pg";
import { until } from "./support.js";

const LOCK = 4242;

/**
 * Gives `atCommit(call, fault)`. It makes the call, stops its write to `table` as that commits, lets `fault` strike
 * and lets the commit go on. It gives the call's answer, or its error.
 */
export async function commitGate(scope, database, table = "rooms") {
  const session = new pg.Client(database.superuserUrl).on("error", () => {});
  await session.connect();
  scope.defer(() => session.end());
  await session.query(`
    create function public.wait_at_gate() returns trigger language plpgsql set lock_timeout = 0 as
      'begin perform pg_advisory_xact_lock_shared(${LOCK}); return null; end';
    create constraint trigger gate after insert or update or delete on postroom.${table}
      initially deferred for each row execute function public.wait_at_gate()`);
  const waiters = `select from pg_locks where locktype = 'advisory' and objid = ${LOCK} and not granted`;

  return async function atCommit(call, fault) {
    await session.query(`select pg_advisory_lock(${LOCK})`);
    const outcome = call().catch((error) => error);
    await until("a commit waits", async () => (await session.query(waiters)).rowCount > 0);
    await fault();
    await session.query(`select pg_advisory_unlock(${LOCK})`);
    return outcome;
  };
}
