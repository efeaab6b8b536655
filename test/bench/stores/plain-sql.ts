import { randomBytes } from "node:crypto";
import pg from "pg";
import { bodyOf } from "../measure.js";

const POOL_SIZE = 16;
const SCHEMA = "plain_sql";

const TABLES = `
  create schema ${SCHEMA};
  create table rooms (id int primary key, head bigint not null default 0);
  create table messages (
    room int, seq bigint, kind smallint not null, sender text not null, body bytea not null,
    key text collate "C" not null, epoch_ms bigint not null,
    primary key (room, seq), unique (room, key)
  );
  create table cursors (
    room int, member text collate "C", delivered_seq bigint not null, read_seq bigint not null,
    primary key (room, member)
  )`;

const STATEMENTS = {
  open: "insert into rooms (id) select generate_series(0, $1::int - 1)",
  append: `with raised as (update rooms set head = head + 1 where id = $1 returning head)
    insert into messages select $1, head, 1, $2, $3, $4, $5 from raised returning seq`,
  appendToEach: `with raised as (update rooms set head = head + 1 returning id, head)
    insert into messages select id, head, 1, $1, body, $3, $4
    from raised join unnest($2::bytea[]) with ordinality as sent (body, place) on place = id + 1`,
  ack: `insert into cursors values ($1, $2, $3, $4) on conflict (room, member) do update
    set delivered_seq = greatest(cursors.delivered_seq, $3), read_seq = greatest(cursors.read_seq, $4)`,
  deliveredSeq: "select delivered_seq from cursors where room = $1 and member = $2",
  newest: "select seq, kind, sender, body, epoch_ms from messages where room = $1 order by seq desc limit $2",
  // A pool may store two appends to one room out of turn. The keys are in the order of the calls.
  history: "select body from messages where room = $1 order by key",
};

/** What a team would write by hand: one prepared statement for each call, over a pool. */
export async function startPlainSql(scope, database) {
  const pool = new pg.Pool({
    connectionString: database.primary.url,
    options: `-c search_path=${SCHEMA}`,
    max: POOL_SIZE,
    idleTimeoutMillis: 0,
  });
  // A lost connection also fails its query.
  pool.on("error", () => {});
  scope.defer(() => pool.end());
  await pool.query(TABLES);
  const run = async (name, ...values) => (await pool.query({ name, text: STATEMENTS[name], values })).rows;
  const bodiesOf = (rows) => rows.map(({ body }) => body);

  // Keys rise, as our client's do, which is the cheapest order for their index.
  const keyPrefix = randomBytes(12).toString("base64url");
  let keyCount = 0;
  const newKey = () => keyPrefix + (keyCount++).toString(36).padStart(6, "0");
  let ids;
  return {
    children: [],
    open(rooms) {
      ids = new Map(rooms.map((room, id) => [room, id]));
      return run("open", rooms.length);
    },
    /** Leaves what `count` appends round all the rooms would, in far less time. */
    async fill(rooms, count) {
      for (let first = 0; first < count; first += rooms.length) {
        const bodies = rooms.map((_, n) => bodyOf(first + n));
        await run("appendToEach", "alice", bodies, newKey(), Date.now());
      }
    },
    append: (room, body) => run("append", ids.get(room), "alice", body, newKey(), Date.now()),
    ack: ({ room, member, readSeq = 0, deliveredSeq = readSeq }) =>
      run("ack", ids.get(room), member, deliveredSeq, readSeq),
    join: (room, member) => run("ack", ids.get(room), member, 0, 0),
    deliveredSeq: async ({ room, member }) =>
      Number((await run("deliveredSeq", ids.get(room), member))[0].delivered_seq),
    newest: async (room, limit) => bodiesOf(await run("newest", ids.get(room), limit)),
    history: async (room) => bodiesOf(await run("history", ids.get(room))),
  };
}
