import { randomBytes } from "node:crypto";
import { QUESTIONS } from "@postroom/chat-store/storage/postgres/sql/read-rooms";
import { expect } from "vitest";
import { appendAll, message } from "../chat/support.js";
import { createReplica, urlThrough } from "../cluster/support.js";
import { appendToEach, openRooms } from "../feed/support.js";
import { startPostgres } from "../support/postgres-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { Service } from "../support/service.js";
import { test } from "../support/test.js";
import {
  folderStore,
  migrated,
  postgresStore,
  refused,
  roomsOf,
  serve,
  spawnMigrate,
  whileServing,
} from "./support.js";

const HALFWAY = "halfway through the large room";

/** What a server prints as it refuses to start on a store. */
async function refusedStart(scope, store) {
  const server = (await Service.create(scope, "chat-store", store)).spawn();
  expect(await server.exited).toBe(1);
  return server.stderr;
}

/** Small rooms, and one that is staged in several steps. Gives `roomsOf`. */
function fill(scope, store) {
  return whileServing(scope, store, async (served) => {
    await appendToEach(served.chat, await openRooms(served.chat, "small-", 50));
    await served.chat.openRoom({ room: "large" });
    const bodies = range(1, 80).map((n) => (n === 50 ? HALFWAY : randomBytes(100_000)));
    await appendAll(
      served.chat,
      bodies.map((body) => message("large", body)),
      10,
    );
    return roomsOf(served);
  });
}

/** A move from a folder to PostgreSQL that is killed as it writes the middle of the large room. */
async function killedMove(scope) {
  const [from, database] = [folderStore(scope), await startPostgres(scope)];
  const before = await fill(scope, from);
  const link = await startProxy(scope, database.port);
  const child = spawnMigrate(scope, from, postgresStore(urlThrough(link, database)));
  link.beforeRequest = (chunk) => chunk.includes(HALFWAY) && child.kill();
  expect(await child.exited).toBe("SIGKILL");
  return { from, to: postgresStore(database.url), database, before };
}

test("a killed move is not served or moved on, and another run finishes it", async ({ scope }) => {
  const { from, to, before } = await killedMove(scope);
  expect(await refusedStart(scope, to)).toContain("holds only a part of the folder");
  expect(await refused(scope, to, folderStore(scope))).toContain("holds only a part of the folder");

  expect(await migrated(scope, from, to)).toMatchObject({ rooms: 51, messages: 130, wasDone: false });
  expect(await migrated(scope, from, to)).toMatchObject({ rooms: 51, messages: 130, wasDone: true });
  expect(await roomsOf(await serve(scope, to))).toEqual(before);
});

test("a replica that starts while a half-moved database is away stops once it is back", async ({ scope }) => {
  const { database } = await killedMove(scope);
  const link = (await startProxy(scope, database.port)).cut();
  const replica = await (await createReplica(scope, urlThrough(link, database))).start();
  link.mend();
  expect(await replica.child.exited).toBe(1);
  expect(replica.child.stdout + replica.child.stderr).toContain("holds only a part of the folder");
});

test("a move does not go on from a source that has changed since it was killed", async ({ scope }) => {
  const { from, to } = await killedMove(scope);
  await whileServing(scope, from, ({ chat }) =>
    chat.ack({ room: "small-1", member: "bob", deliveredSeq: 1 }),
  );
  expect(await refused(scope, from, to)).toContain("the source has changed since the move from the folder");
});

test("the check finds a copy that was altered between two runs", async ({ scope }) => {
  const { from, to, database } = await killedMove(scope);
  const altered = await database.query("UPDATE postroom.messages SET sender = 'eve' RETURNING seq");
  expect(altered.length).toBeGreaterThan(0);
  expect(await refused(scope, from, to)).toMatch(/the copy (of the room "small-\d+" differs|is damaged)/);
  expect(await refusedStart(scope, to)).toContain("holds only a part");
});

/** Starts a move from PostgreSQL to a folder, and runs `interrupt` once the target is marked as its own. */
async function interruptedMove(scope, interrupt) {
  const database = await startPostgres(scope);
  const [from, to] = [postgresStore(database.url), folderStore(scope)];
  const before = await fill(scope, from);
  const link = await startProxy(scope, database.port);
  const child = spawnMigrate(scope, postgresStore(urlThrough(link, database)), to);
  let interrupted;
  // Messages are read only for the copy, which comes after the mark.
  link.beforeRequest = (chunk) => {
    if (chunk.includes(QUESTIONS.messages.routine.name)) interrupted ??= interrupt(child, from);
    return interrupted;
  };
  return { from, to, before, child, code: await child.exited };
}

test("Ctrl-C leaves a folder that no server takes, and another run finishes it", async ({ scope }) => {
  const { from, to, before, code } = await interruptedMove(scope, async (child) => child.signal("SIGINT"));
  expect(code).toBe(130);
  expect(await refusedStart(scope, to)).toContain("holds only a part of the schema postroom");

  await migrated(scope, from, to);
  expect(await roomsOf(await serve(scope, to))).toEqual(before);
});

test("a write to the source during the move fails it", async ({ scope }) => {
  const { child, code } = await interruptedMove(scope, (_, from) =>
    whileServing(scope, from, ({ chat }) => chat.append(message("small-1", "late"))),
  );
  expect(code).toBe(1);
  expect(child.stderr).toContain("is still being written");
});
