import { StartupError } from "@postroom/shared/startup-error";
import { checkFormat, stampOf } from "@postroom/store/format";
import pg from "pg";
import { CHAT_FORMAT } from "../format.js";
import { COMMIT_ROUTINES } from "./sql/commits.js";
import { FIND_ROUTINES } from "./sql/find-rooms.js";
import { QUESTIONS } from "./sql/read-rooms.js";
import { RECORD_ROUTINES } from "./sql/records.js";
import { REMOVAL_FUNCTIONS } from "./sql/removals.js";
import { SWEEP_ROUTINES } from "./sql/sweep.js";
import { TABLES } from "./sql/tables.js";
import { TALLY_FUNCTIONS } from "./sql/tallies.js";
import { TIMELINE_FUNCTIONS, TIMELINE_QUESTIONS } from "./sql/timeline.js";
import { TRACE_FUNCTIONS, TRACE_QUESTIONS, TRACED_ROOMS } from "./sql/traces.js";
import { COMMIT_ROOMS, DISCARD_ROOM, STAGE_ROOM } from "./sql/write-rooms.js";

/** By the version of the format that each leads to. After the last, every function is made anew. */
const STEPS: Readonly<Record<number, string>> = { 3: TABLES };

const ROUTINES = [
  ...FIND_ROUTINES,
  TRACED_ROOMS,
  ...Object.values({ ...QUESTIONS, ...TIMELINE_QUESTIONS, ...TRACE_QUESTIONS }).map(({ routine }) => routine),
  ...[COMMIT_ROOMS, STAGE_ROOM, DISCARD_ROOM],
  ...COMMIT_ROUTINES,
  ...RECORD_ROUTINES,
  ...SWEEP_ROUTINES,
];

/** The version of the format that the schema has, or 0 if it has no tables. A newer one is a StartupError. */
export async function storedVersion(client: pg.Client, schema: string): Promise<number> {
  const tables = await client.query("SELECT FROM pg_tables WHERE schemaname = $1 AND tablename = 'store'", [
    schema,
  ]);
  if (tables.rowCount === 0) return 0;
  const results = await client.query(
    `SELECT set_config('lock_timeout', '1s', true); SELECT format FROM ${pg.escapeIdentifier(schema)}.store`,
  );
  const stamp = String([results].flat().at(-1)?.rows[0]?.format);
  checkFormat(CHAT_FORMAT, stamp, `postgres_schema ${schema}`);
  return Number(stamp.split("/")[1]);
}

/** Creates or upgrades the schema, whole or not at all. Replicas that start together take turns. */
export async function install(client: pg.Client, schema: string, timeoutMs: number): Promise<void> {
  const name = pg.escapeIdentifier(schema);
  await client.query(`
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = ${timeoutMs};
    SET LOCAL search_path = ${name}, pg_temp;
    SELECT pg_advisory_xact_lock(hashtextextended(${pg.escapeLiteral(`postroom ${schema}`)}, 0))`);
  const from = await storedVersion(client, schema);
  if (from < CHAT_FORMAT.version) {
    // IF NOT EXISTS would need the right to create schemas, even where an administrator has made this one.
    const found = await client.query("SELECT FROM pg_namespace WHERE nspname = $1", [schema]);
    const statements = [
      found.rowCount === 0 ? `CREATE SCHEMA ${name};` : "",
      ...Object.entries(STEPS).flatMap(([version, sql]) => (Number(version) > from ? sql : [])),
      ...[TALLY_FUNCTIONS, TIMELINE_FUNCTIONS, TRACE_FUNCTIONS, REMOVAL_FUNCTIONS],
      ...ROUTINES.map(({ sql }) => sql),
      `UPDATE store SET format = ${pg.escapeLiteral(stampOf(CHAT_FORMAT))};`,
    ];
    await client.query(statements.join("\n")).catch((error: unknown) => {
      // Class 42 is a missing right, or a table of another program that is in the way.
      if (!(error instanceof pg.DatabaseError && error.code?.startsWith("42"))) throw error;
      throw new StartupError(`cannot set up postgres_schema ${schema}: ${error.message}`);
    });
  }
  await client.query("COMMIT");
}
