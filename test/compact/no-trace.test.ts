import { hash } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import { describe, expect } from "vitest";
import { SERVICES, startGuarded } from "../access/support.js";
import { appendAll, BACK_ENDS, fetchAll, message } from "../chat/support.js";
import { commandsOf } from "../cli/support.js";
import { Random } from "../cluster/fault/random.js";
import { healthIs, startReplica, until } from "../cluster/support.js";
import { drain } from "../feed/support.js";
import { range } from "../support/range.js";
import { stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import {
  compact,
  expectRepeats,
  expectSound,
  exportsOf,
  keepWriting,
  lastFrame,
  plant,
  plantAndErase,
  ROWS,
  SECRET,
  secretsIn,
  startStore,
} from "./support.js";

const SEED = Number(process.env.SEED ?? 1);

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("Compact leaves no trace of what was erased in each way, and all else as it was, under writers", async ({
    scope,
  }) => {
    const store = await startStore(scope, backEnd);
    const { chat, database } = store;
    // A group that is behind keeps its places, and the store an index of the rooms that changed.
    const worker = chat.consume({ group: "indexer" }).on("error", () => {});
    await until("the group is stored", async () => (await chat.listGroups({})).groups.length === 1);
    worker.cancel();
    const other = database ? (await startReplica(scope, database.url, ROWS)).chat : chat;
    const quiet = await plantAndErase(chat, "quiet ", 700);
    const busy = await plantAndErase(other, "busy ", 200);
    const before = await exportsOf(other, quiet.rooms);
    expect(await secretsIn(store)).not.toEqual([]);

    await chat.openRoom({ room: "untouched" });
    const writers = [
      keepWriting(other, "busy some", 201),
      keepWriting(chat, "busy shared", 200),
      keepWriting(other, "untouched", 0),
    ];
    expect(await compact(chat)).toMatchObject({ searchedRooms: 9, scrubbedRooms: 6, done: true });
    for (const stop of writers) await stop();

    expect(await secretsIn(store)).toEqual([]);
    expect(await exportsOf(other, quiet.rooms)).toEqual(before);
    await expectRepeats(other, [...quiet.appends, ...busy.appends]);
    expect((await other.listInbox({ member: "bob" })).cursors).toHaveLength(4);

    const again = await Promise.all([compact(chat), compact(other)]);
    expect(again).toMatchObject([{ scrubbedRooms: 0 }, { scrubbedRooms: 0 }]);
    await store.service.restart();
    await healthIs({ chat }, "SERVING");
    expect(await exportsOf(chat, quiet.rooms)).toEqual(before);
    await expectSound(chat, [...quiet.rooms, ...busy.rooms, "untouched"]);
    expect(await secretsIn(store)).toEqual([]);
  });

  test("a compaction that is killed again and again loses nothing, and the next one finishes it", async ({
    scope,
  }) => {
    const store = await startStore(scope, backEnd);
    const { chat, service } = store;
    const { rooms, appends } = await plantAndErase(chat, "", 400);
    const before = await exportsOf(chat, rooms);
    const random = new Random(SEED, "kills");
    await chat.openRoom({ room: "notes" });

    // Each run gets longer than the last, so the kills fall all over it on a machine of any speed.
    let kills = 0;
    for (let spanMs = 4; ; spanMs *= 3, kills++) {
      await chat.append(message("notes", `${kills}`));
      const finished = compact(chat).catch(() => false);
      if (await Promise.race([finished, delay(spanMs / 2 + random.below(spanMs), false)])) break;
      await service.restart();
      await healthIs({ chat }, "SERVING");
      await expectSound(chat, rooms);
    }

    expect(kills).toBeGreaterThan(0);
    expect(await secretsIn(store)).toEqual([]);
    expect(await exportsOf(chat, rooms)).toEqual(before);
    expect(await fetchAll(chat, "notes")).toHaveLength(kills + 1);
    await expectRepeats(chat, appends);
    await expectSound(chat, rooms);
  });

  test("it frees the space of a trim, and still knows a retry of each trimmed append", async ({ scope }) => {
    const store = await startStore(scope, backEnd);
    const { chat } = store;
    const room = "old";
    const appends = range(1, 200).map((seq) =>
      message(room, (seq <= 180 ? SECRET : "kept").padEnd(20_000), { idempotencyKey: `${seq}` }),
    );
    await chat.openRoom({ room });
    await appendAll(chat, appends, 20);
    await chat.trimRoom({ room, throughSeq: 180 });

    const { bytesBefore, bytesAfter } = await compact(chat);
    // PostgreSQL keeps its files, and reuses the space in them.
    if (backEnd === "embedded") expect(bytesAfter).toBeLessThan(bytesBefore / 5);
    expect(await secretsIn(store)).toEqual([]);
    await appendAll(
      chat,
      range(1, 1100).map(() => message(room, "later")),
    );

    // A later erasure in a room that has been scrubbed, and the whole of a room.
    await plant(chat, "whole", 60, () => true);
    await chat.eraseMessages({ room, seqs: [201] });
    await chat.trimRoom({ room: "whole", throughSeq: 60 });
    expect(await compact(chat)).toMatchObject({ scrubbedRooms: 2 });
    expect(await secretsIn(store)).toEqual([]);
    expect(await chat.append(message("whole", "new", { idempotencyKey: "a" }))).toMatchObject({ seq: 61 });
    await expectRepeats(chat, [appends]);
    await expectSound(chat, [room, "whole"]);
  });

  test("it leaves no trace of a destroyed room's name, which can then be used again", async ({ scope }) => {
    const store = await startStore(scope, backEnd);
    const { chat, service, database } = store;
    const member = `${SECRET}Member`;
    const room = `dm/${member}/bob`;
    const append = message(room, "hello", { sender: member, idempotencyKey: `${SECRET}Key` });
    await drain(chat, { group: "indexer" });
    await chat.openRoom({ room, members: [member, "bob"] });
    await chat.append(append);
    await chat.ack({ room, member: "bob", deliveredSeq: 1, device: "phone" });
    await drain(chat, { group: "indexer" });
    await service.restart();
    await healthIs({ chat }, "SERVING");
    await database?.query("ANALYZE");
    await lastFrame(chat.eraseMember({ member }));
    await chat.destroyRoom({ room });

    // The name stays for as long as a group has yet to be told.
    await compact(chat);
    expect(await drain(chat, { group: "indexer" })).toContain(`${room} destroyed`);
    await compact(chat);
    expect(await secretsIn(store)).toEqual([]);
    if (database) {
      const sampled = `SELECT tablename, attname FROM pg_stats s WHERE schemaname = 'postroom' AND s::text ~ '${SECRET}'`;
      expect(await database.query(sampled)).toEqual([]);
    }
    await service.restart();
    await healthIs({ chat }, "SERVING");
    expect(await secretsIn(store)).toEqual([]);

    await chat.openRoom({ room });
    await expect(chat.append(append)).rejects.toMatchObject({ reason: "KEY_REUSED" });
    expect(await chat.append(message(room, "new"))).toMatchObject({ seq: 2 });
    await expectSound(chat, [room]);
  });

  test("it leaves no trace of a silent member", async ({ scope }) => {
    const store = await startStore(scope, backEnd);
    const { chat } = store;
    const member = `${SECRET}Member`;
    await chat.openRoom({ room: "quiet", members: [member] });
    await chat.append(message("quiet", "hello"));

    await lastFrame(chat.eraseMember({ member }));
    await compact(chat);
    expect(await secretsIn(store)).toEqual([]);
  });

  test.for(["before", "after"])(
    "it leaves no trace of reactions, replies, mentions and settings that are erased %s a restart",
    async (when, { scope }) => {
      const store = await startStore(scope, backEnd);
      const { chat, service } = store;
      const [member, sender] = [`${SECRET}Member`, `${SECRET}Sender`];
      const rooms = ["talk", "mentioned only", "trimmed", `${SECRET} room`];
      const [room, mentionedOnly, trimmed, destroyed] = rooms;
      for (const name of rooms) await chat.openRoom({ room: name });
      for (const name of [member, "bob"]) await chat.joinRoom({ room, member: name });
      await chat.updateMember({ room, member, muted: true, metadata: Buffer.from(`${SECRET} nickname`) });
      await chat.updateRoom({ room: destroyed, retentionMs: 10 ** 10 });
      await appendAll(chat, [
        message(room, "first", { mentions: ["bob", member] }),
        message(room, "edit", { replacesSeq: 1, mentions: [member, "bob"] }),
        message(room, "deleted", { mentions: [member] }),
        message(room, `${SECRET} reaction`, { sender: member, reactsToSeq: 1 }),
        message(room, `${SECRET} taken back`, { sender: member, reactsToSeq: 1 }),
        message(room, "👍", { sender: member, reactsToSeq: 1 }),
        message(room, "👍", { sender: "bob", reactsToSeq: 1 }),
        message(room, `${SECRET} reply`, { sender: member, parentSeq: 1, mentions: [`${SECRET}Friend`] }),
        message(room, `${SECRET} by seq`, { sender, reactsToSeq: 1 }),
        ...range(1, 300).map(() => message(mentionedOnly, "hey".padEnd(300), { mentions: [member] })),
        message(trimmed, SECRET, { sender, mentions: [`${SECRET}Trimmed`] }),
        message(trimmed, "stays", { parentSeq: 1 }),
        message(trimmed, `${SECRET} later`, { sender, reactsToSeq: 1 }),
        message(destroyed, "first", { mentions: [`${SECRET}Destroyed`, "bob"] }),
        message(destroyed, SECRET, { reactsToSeq: 1 }),
      ]);
      for (const seq of [3, 5]) await chat.deleteMessage({ room, seq });
      const restart = async (signal) => {
        await service.restart(signal);
        await healthIs({ chat }, "SERVING");
      };
      if (when === "after") await restart("SIGTERM");
      await chat.eraseMessages({ room, seqs: [9] });
      await chat.trimRoom({ room: trimmed, throughSeq: 1 });
      await chat.destroyRoom({ room: destroyed });
      await lastFrame(chat.eraseMember({ member }));
      if (when === "before") await restart("SIGKILL");

      await compact(chat);
      expect(await secretsIn(store)).toEqual([]);
      expect((await chat.fetch({ room, timeline: true })).messages).toMatchObject([
        { body: Buffer.from("edit"), mentions: ["bob"], reactions: [{ count: 1 }], replyCount: 0 },
        { deleted: true },
      ]);
      expect((await chat.fetch({ room: trimmed, parentSeq: 1 })).messages).toMatchObject([{ seq: 2 }]);
      await expectSound(chat, rooms.slice(0, 3));
    },
  );

  test("random keys are still known after it, though the greatest of them was erased", async ({ scope }) => {
    const { chat } = await startStore(scope, backEnd);
    const room = "random";
    const appends = range(1, 200).map((seq) =>
      message(room, "x".repeat(10_000), { idempotencyKey: seq === 30 ? "z" : hash("md5", `${seq}`) }),
    );
    await chat.openRoom({ room });
    await appendAll(chat, appends, 20);
    await chat.eraseMessages({ room, seqs: [30] });
    await chat.trimRoom({ room, throughSeq: 20 });
    await compact(chat);

    await expectRepeats(chat, [appends]);
    await expectSound(chat, [room]);
  });
});

test("on PostgreSQL, the space that Compact frees is given back or used again", async ({ scope }) => {
  const { chat } = await startStore(scope, "postgres");
  const random = new Random(SEED, "bodies");
  await chat.openRoom({ room: "old" });
  const sizes = [];
  for (const round of range(1, 3)) {
    await appendAll(
      chat,
      range(1, 200).map(() => message("old", random.bytes(20_000))),
      20,
    );
    await chat.trimRoom({ room: "old", throughSeq: 200 * round });
    sizes.push((await compact(chat)).bytesAfter);
  }

  expect(Math.max(...sizes)).toBeLessThan(1.5 * 200 * 20_000);
});

test("Compact takes an admin with no prefixes, and is then refused while erasure is off", async ({
  scope,
}) => {
  const { address, tokens } = await startGuarded(scope, "chat-store", { app: ["write"], root: ["admin"] });
  const compactAs = (token) => compact(stockClient(scope, SERVICES["chat-store"], address, { token }));
  await expect(compactAs(tokens.app)).rejects.toMatchObject({ reason: "FORBIDDEN" });
  await expect(compactAs(tokens.root)).rejects.toMatchObject({ reason: "ERASE_DISABLED" });
});

test("the command says what a compaction gave back", async ({ scope }) => {
  const { chat, service } = await startStore(scope, "embedded");
  await plant(chat, "old", 20, () => true);
  await chat.trimRoom({ room: "old", throughSeq: 20 });
  expect(await commandsOf(scope, "chat", service)("compact")).toEqual({
    code: 0,
    stdout: expect.stringMatching(
      /^compacted the store from [\d.]+ .iB to [\d.]+ KiB, and rewrote 1 room\n$/,
    ),
    stderr: "",
  });
});
