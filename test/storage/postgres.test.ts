import { eraseMentions } from "@postroom/chat-store/rules/erasure";
import * as commands from "@postroom/chat-store/write/commands";
import { destroy, eraseCursor, eraseMessages } from "@postroom/chat-store/write/erasing-commands";
import { expect } from "vitest";
import { startPostgres } from "../support/postgres-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { bodiesOf, destroyRoom, JOB, openOn, openRoom, text } from "./support.js";

const append = (...args) => new commands.AppendCommand(text(...args));

const EXPLAIN = {
  shared_preload_libraries: "auto_explain",
  "auto_explain.log_nested_statements": "on",
  "auto_explain.log_analyze": "on",
};

/** The most rows that one step of any logged plan has read and thrown away. */
function mostRowsDiscarded(log) {
  return Math.max(
    0,
    ...[...log.matchAll(/Rows Removed by (?:Join )?Filter: (\d+)/g)].map(([, rows]) => Number(rows)),
  );
}

test.for([false, true])(
  "plans made while the tables were tiny search no large room (analyzed: %s)",
  async (analyzed, { scope }) => {
    const database = await startPostgres(scope, { settings: { ...EXPLAIN, autovacuum: "off" } });
    const { storage, writer } = await openOn(scope, database, { postgres_connections_max: 4 });
    const useEveryStatement = async (room) => {
      await Promise.all(range(1, 130).map((n) => writer.run(room, append(`late ${n}`))));
      await writer.run(room, append("late 1"));
      await writer.run(room, append("edit", { silent: true, replacesSeq: 1 }));
      const reply = await writer.run(room, append("reply", { parentSeq: 3, mentions: ["bob", "1"] }));
      const reaction = await writer.run(room, append("+", { silent: true, reactsToSeq: 3 }));
      const linked = await storage.room(room);
      const whole = { first: 1, last: reaction.seq, limit: 50, skipDeleted: false, viewer: "alice" };
      await writer.run(room, commands.deleteMessage(1));
      for (const parentSeq of [0, 3, 4])
        for (const newestFirst of [false, true])
          await linked.timeline({ ...whole, parentSeq, newestFirst }, 1e6);
      await Promise.all([
        linked.links([3]),
        linked.reactions(4, "alice"),
        linked.reactionSeqs(3, 3, 0, 9),
        linked.mentions("bob", 0, 9),
        storage.traces.spans("bob", linked, 0, 9),
        storage.traces.rooms("bob", "", "", 9),
        storage.unreadRooms("1"),
        storage.expiredRooms(Date.now(), 1, 9),
      ]);
      await storage.commit([eraseMentions(room, linked.state, "1", [reply.seq])]);
      await writer.run(room, eraseMessages(room, 0, [2, reply.seq, reaction.seq]));
      await writer.run(room, commands.join({ member: "bob" }));
      await writer.run(room, eraseCursor(room, "bob"));
      const view = await storage.room(room);
      await Promise.all([
        view.badge("alice", 0, 999),
        view.countDeletedAfter(0),
        view.lastMessageSeq(),
        view.tombstones(0, 9),
      ]);
    };
    await writer.run("small", openRoom());
    await writer.run("small", append("first"));
    if (analyzed) await database.query("ANALYZE");
    await useEveryStatement("small");
    await writer.run("large", openRoom(range(1, 3000).map(String)));
    await Promise.all(range(1, 5000).map((n) => writer.run("large", append(`early ${n}`))));
    for (const link of [
      { parentSeq: 4, mentions: ["carol"] },
      { reactsToSeq: 4, silent: true },
    ])
      await Promise.all(
        range(1, 500).map((n) => writer.run("large", append("+", { ...link, sender: `${n}`, key: "" }))),
      );

    database.reload({ "auto_explain.log_min_duration": 0 });
    await expect.poll(() => database.log).toContain("Query Text");
    await useEveryStatement("large");
    await database.query("SELECT 'the end'");
    await expect.poll(() => database.log).toContain("the end");
    expect(mostRowsDiscarded(database.log)).toBeLessThan(300);
  },
);

test("lists and keys pass over no marker, whatever the tables held when the plans were made", async ({
  scope,
}) => {
  const database = await startPostgres(scope, { settings: { ...EXPLAIN, autovacuum: "off" } });
  const { storage, writer } = await openOn(scope, database, { postgres_connections_max: 4 });
  const useEveryStatement = async (n) => {
    await writer.run("kept", openRoom(["bob"]));
    await writer.run("kept", append(`m${n}`));
    expect(await storage.list({ prefix: "", after: "", limit: 10 })).toMatchObject([{ name: "kept" }]);
    const ranked = await storage.listByRank({ member: "bob", limit: 10, scanMax: 10 });
    expect(ranked).toMatchObject({ rooms: [{ name: "kept" }], reached: undefined });
    await destroyRoom(storage, "kept");
  };
  await useEveryStatement(1);
  await database.query("ANALYZE");
  await useEveryStatement(2);
  const names = range(1, 1000).map((n) => `gone${n}`);
  await Promise.all(names.map((name) => writer.run(name, openRoom())));
  await Promise.all(names.map((name) => destroyRoom(storage, name)));
  await storage.compactor.scrub("kept", JOB);

  database.reload({ "auto_explain.log_min_duration": 0 });
  await expect.poll(() => database.log).toContain("Query Text");
  await useEveryStatement(3);
  await database.query("SELECT 'the end'");
  await expect.poll(() => database.log).toContain("the end");
  expect(database.log).toContain("using rooms_live");
  expect(mostRowsDiscarded(database.log)).toBeLessThan(300);
});

test("an import whose first step was lost in a crash takes no other import's rows", async ({ scope }) => {
  const database = await startPostgres(scope);
  const { storage, change } = await openOn(scope, database);
  const [lost, other] = [storage.stage("alice"), storage.stage("bob")];
  const first = change("alice", undefined, (draft) => draft.append(text("mine")));
  await lost.add(first);
  // What a crash makes of a step that was not flushed.
  await database.query("TRUNCATE postroom.rooms, postroom.messages RESTART IDENTITY");
  await other.add(change("bob", undefined, (draft) => draft.append(text("secret"))));

  const second = change("alice", first.state, (draft) => draft.append(text("more")));
  await expect(lost.add(second)).rejects.toThrow(/steps of the import are gone/);
  expect(await other.publish()).toBe("stored");
  expect(await bodiesOf(await storage.room("bob"), 1, 1)).toEqual(["secret"]);
});

test("a room of many members is destroyed while another replica keeps appending to it", async ({ scope }) => {
  const database = await startPostgres(scope);
  const [here, there] = [
    await openOn(scope, database, { turn_ms: 50 }),
    await openOn(scope, database, { turn_ms: 50 }),
  ];
  await here.writer.run("r", openRoom(range(1, 30_000).map(String)));
  const appending = (async () => {
    for (;;) await there.writer.run("r", append("", { key: "" }));
  })().catch((refusal) => refusal.reason);

  expect(await here.writer.run("r", destroy("r", 0, { expect: async () => {} }))).toBe(true);
  expect(await appending).toBe("ROOM_NOT_FOUND");
  expect(
    await database.query("SELECT FROM postroom.inboxes UNION ALL SELECT FROM postroom.inbox_sizes"),
  ).toEqual([]);
});

test("under a stricter isolation, the losers of a race to open a room are told that it exists", async ({
  scope,
}) => {
  const database = await startPostgres(scope, {
    settings: { default_transaction_isolation: "repeatable read" },
  });
  const replicas = [await openOn(scope, database), await openOn(scope, database)];
  for (const room of range(1, 10).map(String)) {
    const results = await Promise.allSettled(replicas.map(({ writer }) => writer.run(room, openRoom())));
    expect(results.map(({ reason }) => reason?.reason).sort()).toEqual(["ROOM_EXISTS", undefined]);
  }
});

test("requests that give up on a locked table leave no connection waiting", async ({ scope }) => {
  const database = await startPostgres(scope);
  const { storage } = await openOn(scope, database, { postgres_timeout_ms: 1500 });
  database.query("BEGIN; LOCK postroom.rooms; SELECT pg_sleep(100)").catch(() => {});
  await expect
    .poll(() => storage.room("r").catch(({ message }) => message))
    .toMatch(/a lock was held for too long/);
  const waiting = "SELECT FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%find_rooms%'";
  expect(await database.query(waiting)).toEqual([]);
});
