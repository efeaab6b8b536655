import { trim } from "@postroom/chat-store/rules/erasure";
import * as commands from "@postroom/chat-store/write/commands";
import { eraseMessages } from "@postroom/chat-store/write/erasing-commands";
import { afterAll, beforeAll, expect } from "vitest";
import { startPostgres } from "../support/postgres-server.js";
import { range } from "../support/range.js";
import { Scope } from "../support/scope.js";
import { test } from "../support/test.js";
import { destroyRoom, JOB, openOn, openRoom, text } from "./support.js";

const shared = new Scope();
let database;
beforeAll(async () => {
  const settings = { shared_preload_libraries: "pg_stat_statements", autovacuum: "off" };
  database = await startPostgres(shared, { settings });
  await database.query("CREATE EXTENSION pg_stat_statements");
});
afterAll(() => shared.close());

async function open(scope, schema) {
  const store = await openOn(scope, database, { postgres_schema: schema, postgres_connections_max: 4 });
  const append = (room, body, more) =>
    store.writer.run(room, new commands.AppendCommand(text(body, { key: "", ...more })));
  const appendMany = (room, count, more = () => ({})) =>
    Promise.all(range(1, count).map((n) => append(room, "+", more(n))));
  return { ...store, append, appendMany };
}

/** The pages that one call of a routine touches. It is the least of a few, since a connection's first also plans. */
async function pagesTouched(routine, call) {
  const counts = [];
  for (const attempt of range(1, 3)) {
    await database.query("SELECT pg_stat_statements_reset()");
    await call(attempt);
    const [{ calls, pages }] = await database.query(
      "SELECT calls, shared_blks_hit + shared_blks_read AS pages FROM pg_stat_statements WHERE query LIKE $1",
      [`SELECT * FROM %.${routine}(%`],
    );
    expect(Number(calls)).toBe(1);
    counts.push(Number(pages));
  }
  return Math.min(...counts);
}

const page = ({ state }, more) => ({
  first: state.firstSeq,
  last: state.headSeq,
  limit: 50,
  newestFirst: true,
  skipDeleted: false,
  parentSeq: 0,
  viewer: "1",
  ...more,
});

test("a timeline costs the same in a long room, and past any number of reactions and replies", async ({
  scope,
}) => {
  const { storage, writer, appendMany } = await open(scope, "timelines");
  const fill = async (room, before, linked) => {
    await writer.run(room, openRoom());
    await appendMany(room, before + 60);
    await appendMany(room, linked, (n) => ({ reactsToSeq: before + 60, silent: true, sender: `${n}` }));
    await appendMany(room, linked, () => ({ parentSeq: before + 60 }));
    return [await storage.room(room), before + 60];
  };
  const rooms = [await fill("small", 0, 60), await fill("large", 4000, 3000)];
  for (const newestFirst of [true, false])
    for (const inThread of [false, true]) {
      const pages = [];
      for (const [room, seq] of rooms) {
        const asked = page(room, {
          newestFirst,
          parentSeq: inThread ? seq : 0,
          first: newestFirst ? 1 : seq - 49,
        });
        pages.push(
          await pagesTouched("read_timeline", async (attempt) =>
            expect((await room.timeline(asked, 1e6 + attempt)).messages).toHaveLength(50),
          ),
        );
      }
      expect(pages[1]).toBeLessThan(1.25 * pages[0]);
    }
});

test("a member's traces and the expired rooms are found at a cost that others do not raise", async ({
  scope,
}) => {
  const { storage, writer, append, appendMany, change } = await open(scope, "searches");
  await writer.run("old", openRoom(["bob"]));
  await append("old", "hello", { sender: "bob" });
  await append("old", "hello", { mentions: ["bob"] });
  const { oldestMs } = (await storage.room("old")).state;
  const grow = async (prefix, rooms, messages) => {
    const later = (name) => {
      const opened = change(name, undefined, (draft) => draft.append(text("+", { mentions: ["carol"] })));
      return { ...opened, state: { ...opened.state, oldestMs: oldestMs + 1000 } };
    };
    await storage.commit(range(1, rooms).map((n) => later(`${prefix}${n}`)));
    await appendMany("old", messages, (n) => ({ mentions: [`${n % 9}`] }));
    const room = await storage.room("old");
    const gives = (routine, call, answer) =>
      pagesTouched(routine, async () => expect(await call()).toMatchObject(answer));
    return [
      await gives("traced_rooms", () => storage.traces.rooms("bob", "", "", 9), ["old"]),
      await gives("read_spans", () => storage.traces.spans("bob", room, 0, 9), [{ fromSeq: 1, toSeq: 2 }]),
      await gives("read_mentions", () => room.mentions("bob", 0, 9), [{ seq: 2 }]),
      await gives("expired_rooms", () => storage.expiredRooms(oldestMs + 2, 1, 9), ["old"]),
      await gives("find_unread", () => storage.unreadRooms("bob"), [{ name: "old" }]),
    ];
  };
  const few = await grow("a", 200, 400);
  const many = await grow("b", 1800, 128 * 30);
  for (const [index, pages] of many.entries()) expect(pages).toBeLessThanOrEqual(few[index] + 8);
});

test("a plain append adds no entry to the indexes of rooms, nor a row for a sender that is known", async ({
  scope,
}) => {
  const { writer, append } = await open(scope, "plain");
  await writer.run("r", openRoom());
  await append("r", "first");
  // An index entry points at the first version of a row, for as long as all later ones are heap-only.
  await database.query("CREATE EXTENSION pageinspect");
  const entries = () => database.query("SELECT ctid FROM bt_page_items('plain.rooms_by_expiry', 1)");
  const before = await entries();
  for (const body of range(1, 5)) await append("r", `${body}`);

  expect(await entries()).toEqual(before);
  expect(await database.query("SELECT member FROM plain.traces")).toEqual([{ member: "alice" }]);
});

test("a sender is traced again after another replica has erased or trimmed all that it sent", async ({
  scope,
}) => {
  const [here, there] = [await open(scope, "again"), await open(scope, "again")];
  const traced = () => there.storage.traces.rooms("alice", "", "", 9);
  await here.writer.run("r", openRoom());
  await here.append("r", "one");
  await there.writer.run("r", eraseMessages("r", 0, [1]));
  expect(await traced()).toEqual([]);
  await here.append("r", "two");
  expect(await traced()).toEqual(["r"]);

  const { state } = await there.storage.room("r");
  await there.storage.commit([trim("r", state, { throughSeq: 2, bodyBytes: 3, deletedCount: 1 })]);
  await there.storage.compactor.scrub("r", JOB);
  expect(await traced()).toEqual([]);
  await here.append("r", "three");
  expect(await traced()).toEqual(["r"]);
});

test.for(["erased", "trimmed", "destroyed"])(
  "no index names what is %s, once it is swept",
  async (fate, { scope }) => {
    const { storage, writer, appendMany } = await open(scope, fate);
    const naming = async () => {
      const rows = ["messages", "tallies", "summaries", "mentions", "traces"].map(
        (table) => `SELECT '${table}' AS name FROM ${fate}.${table} t WHERE t::text ~ 'secret|736563726574'`,
      );
      return (await database.query(`${rows.join(" UNION ")} ORDER BY 1`)).map(({ name }) => name);
    };
    await writer.run("r", openRoom());
    await appendMany("r", 100, () => ({ sender: "secret 1", silent: true, mentions: ["secret 2"] }));
    await appendMany("r", 100, (n) => ({
      sender: "secret 3",
      silent: true,
      reactsToSeq: n,
      body: Buffer.from("secret"),
    }));
    await appendMany("r", 100);
    expect(await naming()).toEqual(["mentions", "messages", "summaries", "tallies", "traces"]);

    const { state } = await storage.room("r");
    if (fate === "erased") await writer.run("r", eraseMessages("r", 0, range(1, 200)));
    else if (fate === "destroyed") await destroyRoom(storage, "r");
    else await storage.commit([trim("r", state, { throughSeq: 200, bodyBytes: 700, deletedCount: 0 })]);
    await storage.compactor.scrub("r", JOB);
    expect(await naming()).toEqual([]);
  },
);

test("no column that holds users' text has statistics", async ({ scope }) => {
  await open(scope, "sampled");
  const sampled = await database.query(`
    SELECT relname || '.' || attname AS name FROM pg_attribute JOIN pg_class ON oid = attrelid
    WHERE relnamespace = 'sampled'::regnamespace AND relkind = 'r' AND attstattarget IS DISTINCT FROM 0
      AND atttypid::regtype::text ~ '^(text|bytea)' ORDER BY 1`);
  expect(sampled.map(({ name }) => name)).toEqual(["store.format", "trimmed_keys.stand_in"]);
});

test.for([
  ["a changed message", 3, "UPDATE %.messages SET body = 'x' WHERE seq = 3"],
  ["a changed edit", 141, "UPDATE %.messages SET body = 'x' WHERE seq = 141"],
  ["a row that is missing from a full span", 5, "DELETE FROM %.messages WHERE seq = 5"],
  ["a row that is missing near the head", 135, "DELETE FROM %.messages WHERE seq = 135"],
])("a timeline reports %s", async ([, seq, damage], { scope }) => {
  const { storage, writer, append, appendMany } = await open(scope, `damaged_${seq}`);
  await writer.run("r", openRoom());
  await appendMany("r", 140);
  await append("r", "edit", { replacesSeq: 1, silent: true });
  await database.query(damage.replace("%", `damaged_${seq}`));

  const room = await storage.room("r");
  await expect(room.timeline(page(room, { limit: 200 }), 1e6)).rejects.toMatchObject({
    reason: "STORE_CORRUPT",
    message: expect.stringContaining(`seq ${seq} is`),
  });
});
