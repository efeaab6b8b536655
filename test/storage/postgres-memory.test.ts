import { trim } from "@postroom/chat-store/rules/erasure";
import { wireCursor } from "@postroom/chat-store/wire/forms";
import * as commands from "@postroom/chat-store/write/commands";
import { eraseCursor, eraseMessages } from "@postroom/chat-store/write/erasing-commands";
import fc from "fast-check";
import { afterAll, beforeAll, expect, vi } from "vitest";
import { startPostgres } from "../support/postgres-server.js";
import { range } from "../support/range.js";
import { Scope } from "../support/scope.js";
import { test } from "../support/test.js";
import { bodiesOf, destroyRoom, openOn, openRoom, text } from "./support.js";

const MEMBERS = ["alice", "bob", "carol"];

const shared = new Scope();
let database;
let stores = 0;
beforeAll(async () => {
  database = await startPostgres(shared, { settings: { shared_preload_libraries: "pg_stat_statements" } });
  await database.query("CREATE EXTENSION pg_stat_statements");
});
afterAll(() => shared.close());

/** Replicas of one new store, which hear news only when they are told to catch up. */
async function replicas(scope, ...rowsOfEach) {
  const common = { postgres_schema: `memory_${++stores}`, postgres_poll_ms: 60_000, turn_ms: 1 };
  const all = [];
  for (const rows of rowsOfEach) all.push(await openOn(scope, database, { ...common, ...rows }));
  return all;
}

const append = (more) => new commands.AppendCommand(text("+", { key: "", ...more }));
const ack = (member, readSeq) => commands.ack({ member, deliveredSeq: 0, readSeq });

/** The routines that read a room's rows while `work` runs. */
async function readsOf(work) {
  await database.query("SELECT pg_stat_statements_reset()");
  await work();
  const rows = await database.query(
    "SELECT substring(query FROM 'read_[a-z_]+') AS name FROM pg_stat_statements WHERE query ~ '\\.read_(?!news)' ORDER BY 1",
  );
  return rows.map(({ name }) => name);
}

test("acks in a room that a replica has written to read nothing, whether their members are new or known", async ({
  scope,
}) => {
  const [{ storage, writer }] = await replicas(scope, {});
  await writer.run("r", openRoom());
  for (const sender of MEMBERS) await writer.run("r", append({ sender }));

  const reads = await readsOf(async () => {
    for (const seq of [1, 2]) for (const member of MEMBERS) await writer.run("r", ack(member, seq));
    const room = await storage.room("r");
    expect([await room.badge("bob", 1, 9), await room.cursor("dave")]).toEqual([1, undefined]);
  });
  expect(reads).toEqual([]);
});

test("a replica remembers what it has read, and forgets only the cursor that a rival moves", async ({
  scope,
}) => {
  const [here, there] = await replicas(scope, {}, {});
  await there.writer.run("r", openRoom(MEMBERS));
  for (const sender of MEMBERS) await there.writer.run("r", append({ sender }));
  await here.storage.changes.catchUp();
  const room = await here.storage.room("r");
  await Promise.all([room.encodedMessages(3, 1, 1e6), room.cursor("alice"), room.cursor("bob")]);

  await there.writer.run("r", ack("bob", 2));
  await here.storage.changes.catchUp();
  await here.storage.room("r");
  expect(await readsOf(() => Promise.all([room.cursor("alice"), room.badge("alice", 0, 9)]))).toEqual([]);
  expect(await room.cursor("bob")).toMatchObject({ readSeq: 2 });
});

test("an ack that is decided on a remembered cursor does not undo a rival's", async ({ scope }) => {
  const [here, there] = await replicas(scope, {}, {});
  await here.writer.run("r", openRoom());
  await Promise.all(range(1, 3).map(() => here.writer.run("r", append())));
  await here.writer.run("r", ack("bob", 1));
  await there.writer.run("r", ack("bob", 3));
  await there.writer.run("r", ack("carol", 3));

  for (const member of ["bob", "carol"])
    expect(await here.writer.run("r", ack(member, 2))).toMatchObject({
      cursor: { readSeq: 3 },
      advanced: false,
    });
});

test("news of an erasure makes a replica forget the room, before it next reads it", async ({ scope }) => {
  const [here, there] = await replicas(scope, {}, {});
  await here.writer.run("r", openRoom());
  await here.writer.run("r", append());
  const room = await here.storage.room("r");
  await there.writer.run("r", eraseMessages("r", 0, [1]));
  await here.storage.changes.catchUp();

  expect(await room.badge("bob", 0, 9)).toBe(0);
});

test("a badge and its unread count are of one version, when a rival deletes a message", async ({ scope }) => {
  const [here, there] = await replicas(scope, {}, {});
  await here.writer.run("r", openRoom(["bob"]));
  await Promise.all(range(1, 4).map(() => here.writer.run("r", append())));
  await here.writer.run("r", commands.deleteMessage(1));
  const room = await here.storage.room("r");
  await room.messages(1, 4, 1e6);
  const cursor = await room.cursor("bob");
  await there.writer.run("r", commands.deleteMessage(2));

  expect(await wireCursor(room, cursor, here.conf)).toMatchObject({ unread: 2, badge: 2 });
});

test("a replica forgets what it knew of a history that is lost", async ({ scope }) => {
  const [{ storage, writer, listener, conf }] = await replicas(scope, {});
  listener.historyWentBack = vi.fn();
  await writer.run("r", openRoom());
  await writer.run("r", append());
  await writer.run("r", ack("bob", 1));
  // The other history has the same versions, and other rows.
  await database.query(`SET LOCAL search_path = ${conf.postgres_schema};
    UPDATE commits SET id = gen_random_uuid(); UPDATE members SET read_seq = 0; UPDATE messages SET sender = 'bob'`);
  await expect(storage.room("r")).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
  await expect.poll(() => listener.historyWentBack).toHaveBeenCalled();

  const room = await storage.room("r");
  expect([(await room.cursor("bob")).readSeq, await room.badge("bob", 0, 9)]).toEqual([0, 0]);
});

test("a single message takes a second read only if it is large", async ({ scope }) => {
  const [{ storage, writer }] = await replicas(scope, {});
  const bodies = ["small", "x".repeat(20_000)];
  await writer.run("r", openRoom());
  for (const body of bodies) await writer.run("r", append({ body: Buffer.from(body) }));
  const room = await storage.room("r");
  const read = (seq) => async () => expect(await bodiesOf(room, seq, seq, 0)).toEqual([bodies[seq - 1]]);

  expect(await readsOf(read(1))).toEqual(["read_small_message"]);
  expect(await readsOf(read(2))).toEqual(["read_messages", "read_small_message"]);
});

test("rooms past cache_bytes_max are forgotten, the least used first", async ({ scope }) => {
  const [{ storage, writer }] = await replicas(scope, { cache_bytes_max: 12 * 1024 });
  for (const name of range(1, 10).map(String)) {
    await writer.run(name, openRoom());
    await Promise.all(range(1, 100).map(() => writer.run(name, append())));
  }
  const badgeIn = (name) => async () =>
    expect(await (await storage.room(name)).badge("bob", 0, 999)).toBe(100);

  expect(await readsOf(badgeIn("10"))).toEqual([]);
  expect(await readsOf(badgeIn("1"))).toEqual(["read_badge"]);
});

const longName = (n) => `${n}€`.padEnd(250, "x");

test.for([
  ["mentioned names", (n) => append({ mentions: [longName(n)] })],
  ["senders", (n) => append({ sender: longName(n) })],
  ["members", (n) => commands.join({ member: longName(n) })],
])("long %s count towards cache_bytes_max, at two bytes a letter", async ([, commandOf], { scope }) => {
  const [{ storage, writer }] = await replicas(scope, { cache_bytes_max: 17 * 1024 });
  for (const name of ["old", "new"]) {
    await writer.run(name, openRoom());
    await writer.run(name, append());
    await Promise.all(range(1, 16).map((n) => writer.run(name, commandOf(n))));
  }

  expect(await readsOf(async () => (await storage.room("old")).badge("bob", 0, 99))).toEqual(["read_badge"]);
});

test.for([1, 2, 3])(
  "two replicas answer as one that remembers nothing (seed %i)",
  async (seed, { scope }) => {
    const draws = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 20_000 });
    const below = (count) => draws.pop() % count;
    const pick = (items) => items[below(items.length)];
    const [forgetful, ...rivals] = await replicas(scope, { cache_bytes_max: 1 }, {}, {});
    await forgetful.writer.run("r", openRoom());

    const appendSome = ({ writer }) =>
      Promise.all(
        range(0, pick([0, 0, 3, 70])).map(() =>
          writer.run("r", append({ sender: pick(MEMBERS), silent: below(4) === 0 })),
        ),
      );
    const rareSteps = [
      ({ writer }, seq) => writer.run("r", commands.deleteMessage(seq)),
      ({ writer }, _, { headSeq }) =>
        Promise.all([writer.run("r", append()), writer.run("r", commands.deleteMessage(headSeq + 1))]),
      ({ writer }, seq, { incarnation }) => writer.run("r", eraseMessages("r", incarnation, [seq])),
      ({ writer }) => writer.run("r", eraseCursor("r", pick(MEMBERS))),
      ({ storage }, throughSeq, state) =>
        storage.commit([trim("r", state, { throughSeq, bodyBytes: 0, deletedCount: 0 })]),
      async ({ storage, writer }) => {
        await writer.run("r", append());
        await destroyRoom(storage, "r");
        await writer.run("r", openRoom());
      },
    ];
    const steps = [
      appendSome,
      appendSome,
      ({ writer }, seq) => writer.run("r", ack(pick(MEMBERS), seq)),
      ({ writer }) => writer.run("r", commands.join({ member: pick(MEMBERS) })),
      async ({ storage }, seq, { headSeq }) => (await storage.room("r")).messages(seq, headSeq, 1e6),
      ({ storage }) => storage.changes.catchUp(),
      (...args) => pick(rareSteps)(...args),
    ];
    const answersOf = async ({ storage }, seq) => {
      const room = await storage.room("r");
      const ofMembers = MEMBERS.flatMap((member) => [room.cursor(member), room.badge(member, seq, 999)]);
      return Promise.all([room.countDeletedAfter(seq), ...ofMembers]);
    };

    for (let step = 0, replica = rivals[0]; step < 150; step++) {
      if (below(4) === 0) replica = pick(rivals);
      const { state } = await forgetful.storage.room("r");
      const seq = Math.max(state.firstSeq, state.headSeq - pick([0, 0, below(5), below(200)]));
      await (seq > state.headSeq ? appendSome(replica) : pick(steps)(replica, seq, state));
      expect(await answersOf(pick(rivals), seq - 1)).toEqual(await answersOf(forgetful, seq - 1));
    }
  },
);
