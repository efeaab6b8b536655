import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LmdbTable } from "@postroom/chat-store/storage/embedded/lmdb-table";
import * as commands from "@postroom/chat-store/write/commands";
import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { bodiesOf, compact, destroyRoom, openEmbedded, openRoom, text } from "./support.js";

function spyOn(scope, method) {
  const spy = vi.spyOn(LmdbTable.prototype, method);
  scope.defer(() => spy.mockRestore());
  return spy;
}

const append = ({ writer }, room, body) => writer.run(room, new commands.AppendCommand(text(body)));
const ack = ({ writer }, room, member, readSeq) =>
  writer.run(room, commands.ack({ member, mustBeIn: false, deliveredSeq: 0, readSeq }));

test("a room with a block for each few rows is read whole from any seq, and a page takes few scans", async ({
  scope,
}) => {
  // So small a journal has a checkpoint after every flush.
  const store = await openEmbedded(scope, { journal_bytes_max: 1 });
  await store.writer.run("r", openRoom());
  const bodies = range(1, 200).map((seq) => `message ${seq}`);
  for (let at = 0, size = 1; at < bodies.length; at += size, size = (size % 3) + 1)
    await Promise.all(bodies.slice(at, at + size).map((body) => append(store, "r", body)));
  const room = await store.storage.room("r");

  for (const low of [1, 2, 3, 5, 100]) {
    for (const high of [100, 101, 102, 196, 199, 200]) {
      expect(await bodiesOf(room, low, high)).toEqual(bodies.slice(low - 1, high));
      expect(await bodiesOf(room, high, low)).toEqual(bodies.slice(low - 1, high).reverse());
    }
  }
  const some = await bodiesOf(room, 200, 1, 500);
  expect(some).toEqual(bodies.slice(-some.length).reverse());
  expect(some.length).toBeLessThan(20);

  const scans = [spyOn(scope, "scan"), spyOn(scope, "scanDown")];
  await bodiesOf(room, 200, 151);
  expect(scans.flatMap((spy) => spy.mock.calls).length).toBeLessThanOrEqual(3);
});

test("a damaged row is still found after a compaction has moved its block", async ({ scope }) => {
  const first = await openEmbedded(scope, { allow_erase: true, journal_bytes_max: 2 ** 20 });
  for (const room of ["r", "gone"]) await first.writer.run(room, openRoom());
  await Promise.all(range(1, 20).map((seq) => append(first, "r", `${seq}: as it was sent`)));
  await first.close();
  const file = join(first.conf.store_root, "store.mdb");
  const sound = readFileSync(file, "latin1");
  const bytes = Buffer.from(
    sound.replaceAll("\u001212: as it was sent", "\u001212: as it was lost"),
    "latin1",
  );
  writeFileSync(file, bytes);

  const store = await openEmbedded(scope, { allow_erase: true, store_root: first.conf.store_root });
  const readAll = async () => bodiesOf(await store.storage.room("r"), 20, 1);
  const damage = { reason: "STORE_CORRUPT", metadata: expect.objectContaining({ seq: "12" }) };
  await expect(readAll()).rejects.toMatchObject(damage);
  await destroyRoom(store.storage, "gone");
  await compact(store);
  expect(readFileSync(file).equals(bytes)).toBe(false);
  await expect(readAll()).rejects.toMatchObject(damage);
  expect(await bodiesOf(await store.storage.room("r"), 1, 11)).toHaveLength(11);
});

test("an ack reads no cursor that its room has used, nor looks for a new one in a room it knows whole", async ({
  scope,
}) => {
  const store = await openEmbedded(scope, { journal_bytes_max: 1 });
  await store.writer.run("r", openRoom());
  for (const body of ["a", "b", "c"]) await append(store, "r", body);
  await ack(store, "r", "m0", 1);

  const reads = spyOn(scope, "get");
  for (const readSeq of [1, 2, 3]) for (const n of range(0, 9)) await ack(store, "r", `m${n}`, readSeq);
  expect(reads.mock.calls.filter(([key]) => key.startsWith("c"))).toEqual([]);
});

test("cursors are right when the cache has room for only a few, and after a restart", async ({ scope }) => {
  let store = await openEmbedded(scope, { journal_bytes_max: 2000, cache_bytes_max: 4000 });
  const rooms = ["a", "b", "c"];
  const members = range(1, 12).map((n) => `m${n}`);
  for (const room of rooms) {
    await store.writer.run(room, openRoom());
    for (const body of ["1", "2", "3"]) await append(store, room, body);
  }
  const everyAck = (readSeq) =>
    Promise.all(members.flatMap((member) => rooms.map((room) => ack(store, room, member, readSeq))));

  for (const readSeq of [2, 3]) {
    await everyAck(readSeq);
    const late = await everyAck(1);
    expect(new Set(late.map(({ cursor, advanced }) => `${cursor.readSeq} ${advanced}`))).toEqual(
      new Set([`${readSeq} false`]),
    );
    store = await store.reopen();
  }
  for (const room of rooms) expect((await store.storage.room(room)).state.cursorCount).toBe(members.length);
});
