import { cpSync } from "node:fs";
import { join } from "node:path";
import { LmdbTable } from "@postroom/chat-store/storage/embedded/lmdb-table";
import { OpenRooms } from "@postroom/chat-store/storage/embedded/open-rooms";
import { RoomEditors } from "@postroom/chat-store/storage/embedded/room-editors";
import { Tables } from "@postroom/chat-store/storage/embedded/tables";
import { expect, vi } from "vitest";
import { Random } from "../cluster/fault/random.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { expectModel } from "./conversation-model.js";
import { Chat, edit, react, reactionsOf, reply, say, seqsOf, timelineOf } from "./conversation-support.js";
import { compact, openEmbedded } from "./support.js";

const CORRUPT = { reason: "STORE_CORRUPT" };
const LINK_KEYS = /^[glnw]/;
const start = (scope, messages) =>
  Chat.start(() => openEmbedded(scope, { journal_bytes_max: 2 ** 26 }), scope, messages);

/** Gives the spy on a method after `step`. */
async function spying(type, method, step) {
  const spy = vi.spyOn(type.prototype, method);
  try {
    await step();
    return { contexts: [...spy.mock.contexts], results: [...spy.mock.results], calls: [...spy.mock.calls] };
  } finally {
    spy.mockRestore();
  }
}

async function openRoomsOf(chat) {
  return (await spying(OpenRooms, "get", chat.room)).contexts[0];
}

async function editorOf(chat) {
  const listInbox = () => chat.store.storage.list({ member: "alice", prefix: "", after: "", limit: 1 });
  const [tables] = (await spying(Tables, "inboxNames", listInbox)).contexts;
  return new RoomEditors(await openRoomsOf(chat), tables).of("r");
}

/** Saves the room, and gives the entries of its table but for its idempotency keys. `change` may rewrite some. */
async function entriesOf(chat, change = () => []) {
  let entries;
  await (await editorOf(chat)).edit(async ({ table }) => {
    entries = [...(await table.scan("a", "k", Infinity)), ...(await table.scan("l", "~", Infinity))];
    return { entries: entries.flatMap(change) };
  });
  return entries;
}

const linkKeysOf = async (chat) =>
  (await entriesOf(chat)).map(({ key }) => key).filter((key) => LINK_KEYS.test(key));
const tableText = async (chat) =>
  (await entriesOf(chat)).map(({ key, value }) => `${key} ${value}`).join("\n");

/** Flips a bit of the first `text` in each entry whose key fits. */
async function damage(chat, keys, text) {
  await entriesOf(chat, ({ key, value }) => {
    if (!keys.test(key) || !value.includes(text)) return [];
    const spoiled = Buffer.from(value);
    spoiled[value.indexOf(text)] ^= 1;
    return [{ key, value: spoiled }];
  });
  await chat.reopen();
}

/** How many times a step reads the table, and how many bytes. */
async function workOf(step) {
  let down;
  const up = await spying(LmdbTable, "scan", async () => {
    down = await spying(LmdbTable, "scanDown", step);
  });
  const found = await Promise.all([...up.results, ...down.results].map(({ value }) => value));
  const bytes = found.flat().reduce((sum, { value }) => sum + value.length, 0);
  return { reads: found.length, bytes, from: [...up.calls, ...down.calls].map(([key]) => key) };
}

test("a room with no links or mentions stores and reads nothing for them", async ({ scope }) => {
  const chat = await start(
    scope,
    range(1, 200).map((n) => say(`${n}`)),
  );
  await chat.delete(7);
  await chat.reopen();
  const { from } = await workOf(async () => {
    const room = await chat.room();
    expect(seqsOf(await timelineOf(room, { limit: 50, skipDeleted: true }))).toHaveLength(50);
    await Promise.all([room.links([7]), room.reactions(1, "bob"), room.mentions("bob", 0, 10)]);
  });
  expect(from.filter((key) => !/^[rd]/.test(key))).toEqual([]);
  expect(await linkKeysOf(chat)).toEqual([]);
});

test("a page and one more reaction read about as much beside 4,000 reactions and replies as beside 1,000", async ({
  scope,
}) => {
  const workBeside = async (count) => {
    const chat = await start(scope, [say("1"), say("2")]);
    await chat.append(...range(1, count).map((n) => react(2, `${n % 5}`, `member ${n}`)));
    await chat.append(...range(1, count).map((n) => reply(2, `${n}`)), say("last"));
    const [firstReply, lastReply] = [count + 3, 2 * count + 2];
    await chat.delete(...range(firstReply + 1, lastReply - 1));
    await chat.reopen();
    const page = await workOf(async () => {
      const { messages } = await chat.timeline({ viewer: "member 1", newestFirst: true });
      expect(messages).toMatchObject([
        { body: "last" },
        { replyCount: 2, reactions: { 1: ["1", count / 5, 3] } },
        {},
      ]);
    });
    const thread = await workOf(async () => {
      const found = await chat.timeline({ parentSeq: 2, skipDeleted: true, newestFirst: true });
      expect(seqsOf(found)).toEqual([lastReply, firstReply]);
    });
    const write = await workOf(async () => {
      await chat.append(react(2, "0"));
      await chat.delete(lastReply);
      expect((await chat.timeline({ first: 2, last: 2 })).messages).toMatchObject([
        { lastReplySeq: firstReply },
      ]);
    });
    return [page, thread, write];
  };
  const [few, many] = [await workBeside(1000), await workBeside(4000)];
  for (const [index, { reads, bytes }] of many.entries()) {
    // A bitmap is read for each 2,048 seqs that are skipped, and rows are read in blocks of 32 KiB.
    expect(reads).toBeLessThanOrEqual(few[index].reads + 6);
    expect(bytes).toBeLessThanOrEqual(few[index].bytes + 2 * 32 * 1024);
  }
});

test("long threads and lists of mentions are right across checkpoints and a crash", async ({ scope }) => {
  const random = new Random(1);
  const chat = await start(scope, [say("1")]);
  const rooms = await openRoomsOf(chat);
  const some = () => range(1, 600).map((n) => (n % 3 ? reply(1, "r", { mentions: ["bob"] }) : say("s")));
  for (const round of range(0, 2)) {
    await chat.append(...some(), react(1, `${round}`));
    // The checkpoint takes several turns, and meets later commits and reads.
    await Promise.all([
      rooms.checkpoint(),
      chat.append(reply(1, "late"), react(1, "late", `m${round}`)).then(() => chat.timeline()),
      chat.delete(...range(1, 150).map((n) => 300 * round + 2 * n)),
    ]);
  }
  await expectModel(await chat.room(), random);
  const before = await chat.timeline({ limit: 1 });

  const copy = join(scope.tempDir(), "data");
  cpSync(chat.store.conf.store_root, copy, { recursive: true, filter: (path) => !/lock|sock/.test(path) });
  const room = await (await openEmbedded(scope, { store_root: copy })).storage.room("r");
  expect(await timelineOf(room, { limit: 1 })).toEqual(before);
  await expectModel(room, random);
});

test("a room of format 2 takes its edits from its edit lists once, and a checkpoint keeps them", async ({
  scope,
}) => {
  const chat = await start(
    scope,
    range(1, 50).flatMap((n) => [say("old"), edit(2 * n - 1, "new")]),
  );
  await entriesOf(chat, ({ key }) => (LINK_KEYS.test(key) ? [{ key, removed: true }] : []));
  await chat.reopen();
  await chat.append(edit(99, "newer"));
  await chat.reopen();

  const newest = async () =>
    expect((await chat.timeline({ newestFirst: true, limit: 2 })).messages).toMatchObject([
      { seq: 99, body: "newer" },
      { seq: 97, body: "new" },
    ]);
  const listReads = async () => (await workOf(newest)).from.filter((key) => key.startsWith("e")).length;
  expect(await listReads()).toBeGreaterThan(1);
  expect(await listReads()).toBe(1);
  await chat.append(reply(1, "reply"));
  await chat.reopen();
  expect(await listReads()).toBe(1);
  await expectModel(await chat.room(), new Random(1));
});

test("a compaction leaves no erased name or reaction, and no entry of trimmed messages", async ({
  scope,
}) => {
  const chat = await start(scope, [
    ...[
      say("1", { mentions: ["trimmed name"] }),
      react(1, "trimmed reaction", "trimmed sender"),
      reply(1, "3"),
    ],
    ...[say("4", { mentions: ["erased name", "bob"] }), react(4, "erased reaction", "erased sender")],
    ...[
      react(4, "kept"),
      reply(4, "7", { mentions: ["erased mention"] }),
      react(1, "erased with its target"),
    ],
  ]);
  expect((await tableText(chat)).match(/(erased|trimmed) /g).length).toBeGreaterThan(10);
  await chat.erase(5, 7);
  await chat.unmention("erased name", [4]);
  await chat.trim(3);
  await compact(chat.store);
  expect(await tableText(chat)).not.toMatch(/erased|trimmed/);
  await expectModel(await chat.room(), new Random(1));

  await chat.append(
    edit(4, "9"),
    ...range(10, 2100).map(() => reply(4, "", { mentions: ["bob"] })),
    say("last"),
  );
  await chat.trim(2100);
  await compact(chat.store);
  expect(await linkKeysOf(chat)).toEqual([`l3${(2048).toString(36)}`, "l~"]);
  expect(await (await chat.room()).editLists(1, 2100)).toEqual([]);
});

test("a reply, a reaction or a mention whose row is damaged still leaves the index when it is erased", async ({
  scope,
}) => {
  const chat = await start(scope, [
    ...[say("1"), reply(1, "kept"), react(1, "kept")],
    ...[react(1, "secret", "mallory"), reply(1, "spoil", { mentions: ["victim"] })],
  ]);
  await damage(chat, /^r/, "secret");
  await damage(chat, /^r/, "spoil");
  await expect(chat.timeline({ parentSeq: 1 })).rejects.toMatchObject({ ...CORRUPT, metadata: { seq: "5" } });
  await chat.erase(4, 5);
  await compact(chat.store);
  const { messages } = await chat.timeline();
  expect(messages).toMatchObject([{ replyCount: 1, lastReplySeq: 2, reactions: [["kept", 1, 0]] }]);
  expect(await tableText(chat)).not.toMatch(/ecret|mallory|victim/);
});

test("damaged counts are refused and never guessed, and the rest of the room goes on", async ({ scope }) => {
  const chat = await start(scope, [say("1"), say("2"), react(1, "secret"), say("4")]);
  await damage(chat, /^g/, "secret");
  await chat.append(...range(5, 200).map(() => say("")), react(200, "b"), reply(1, "202"));
  await chat.erase(3);
  await chat.always(async (room) => {
    await expect(timelineOf(room)).rejects.toMatchObject(CORRUPT);
    expect(seqsOf(await timelineOf(room, { parentSeq: 1 }))).toEqual([202]);
    expect(await reactionsOf(room, 200, "bob")).toEqual([["b", 1, 201]]);
  });
  expect(await tableText(chat)).not.toMatch(/ecret/);
});
