import { successor } from "@postroom/chat-store/rules/room-state";
import { OpenRooms } from "@postroom/chat-store/storage/embedded/open-rooms";
import * as commands from "@postroom/chat-store/write/commands";
import { eraseCursor, trim } from "@postroom/chat-store/write/erasing-commands";
import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { destroyRoom, onEveryBackEnd, openEmbedded, openRoom, text } from "./support.js";

const append = () => new commands.AppendCommand(text(""));
const read = (member, readSeq) => commands.ack({ member, readSeq, deliveredSeq: readSeq });

/** A room whose one message is from 1000 ms. */
function roomWithMessage({ change }, name, counters = {}) {
  const made = change(name, undefined, (draft) => draft.append(text("")));
  return { ...made, state: { ...made.state, ...counters } };
}

async function setCounters({ storage }, room, counters) {
  const state = { ...successor((await storage.room(room)).state), ...counters };
  const change = { room, state, messages: [], cursors: [], tombstones: [], joinedOrLeft: [] };
  expect(await storage.commit([change])).toEqual(["stored"]);
}

async function trimAll({ storage, writer }, name) {
  const { state } = await storage.room(name);
  const part = { throughSeq: state.headSeq, bodyBytes: 0, measured: state, endSeq: state.headSeq };
  expect(await writer.run(name, trim(name, part))).toBe(true);
}

onEveryBackEnd((open) => {
  test("unreadRooms follows appends, acks, joins, leaves, erasures and destroys", async ({ scope }) => {
    let store = await open(scope);
    const run = (room, command) => store.writer.run(room, command);
    const unread = async () => (await store.storage.unreadRooms("bob")).map(({ name }) => name).sort();
    for (const room of ["a", "b", "c", "empty"]) await run(room, openRoom(["alice", "bob"]));
    for (const room of ["guest", "other"]) await run(room, openRoom());
    expect(await unread()).toEqual([]);

    for (const room of ["a", "a", "b", "c", "guest", "guest", "other"]) await run(room, append());
    for (const room of ["a", "b", "guest"]) await run(room, read("bob", 1));
    expect(await unread()).toEqual(["a", "c"]);
    store = await store.reopen();
    const room = await store.storage.room("a");
    expect(await store.storage.unreadRooms("bob")).toContainEqual({
      name: "a",
      version: room.state.version,
      activityMs: room.state.lastMessageMs,
      cursor: await room.cursor("bob"),
    });

    await run("b", append());
    await run("a", read("bob", 2));
    await run("other", commands.join({ member: "bob" }));
    expect(await unread()).toEqual(["b", "c", "other"]);
    await run("b", commands.leave({ member: "bob" }));
    await destroyRoom(store.storage, "c");
    await run("a", eraseCursor("a", "bob"));
    expect(await unread()).toEqual(["other"]);
    await run("a", commands.join({ member: "bob" }));
    expect(await unread()).toEqual(["a", "other"]);
    expect(await store.storage.unreadRooms("nobody")).toEqual([]);
  });

  test("unreadRooms shows an import once it is published, whatever its namesake had", async ({ scope }) => {
    const { storage, writer, change } = await open(scope);
    await writer.run("r", openRoom(["bob"]));
    await Promise.all(range(1, 3).map(() => writer.run("r", append())));
    await writer.run("r", read("bob", 3));
    expect(await storage.unreadRooms("bob")).toEqual([]);
    await destroyRoom(storage, "r");

    const staged = storage.stage("r");
    await staged.add(
      change("r", undefined, (draft) => {
        draft.cursors.join({ member: "bob" });
        draft.append(text(""));
      }),
    );
    expect(await storage.unreadRooms("bob")).toEqual([]);
    await staged.publish();
    expect(await storage.unreadRooms("bob")).toMatchObject([{ name: "r", cursor: { readSeq: 0 } }]);
  });

  test.for(["at once", "after a restart"])(
    "expiredRooms goes by a room's own retention, or else the given one, %s",
    async (when, { scope }) => {
      let store = await open(scope);
      const expired = async (nowMs, retentionMs, limit = 100) =>
        (await store.storage.expiredRooms(nowMs, retentionMs, limit)).sort();
      const settle = async () => {
        if (when !== "at once") store = await store.reopen();
      };
      await store.storage.commit([
        store.change("empty"),
        roomWithMessage(store, "plain"),
        roomWithMessage(store, "short", { retentionMs: 100 }),
        roomWithMessage(store, "long", { retentionMs: 9000 }),
        roomWithMessage(store, "undated", { oldestMs: 0 }),
      ]);
      await settle();
      expect(await expired(1100, 0)).toEqual([]);
      expect(await expired(1101, 0)).toEqual(["short"]);
      expect(await expired(1500, 500)).toEqual(["short", "undated"]);
      expect(await expired(1501, 500)).toEqual(["plain", "short", "undated"]);
      expect(await expired(10_001, 0)).toEqual(["long", "short"]);
      expect(await expired(10_001, 20_000)).toEqual(["long", "short"]);
      expect(await expired(10_001, Number.MAX_SAFE_INTEGER)).toEqual(["long", "short"]);
      expect(await expired(10_001, 1, 3)).toHaveLength(3);

      await setCounters(store, "undated", { oldestMs: 5000 });
      await setCounters(store, "long", { retentionMs: 0 });
      await trimAll(store, "plain");
      await destroyRoom(store.storage, "short");
      const staged = store.storage.stage("imported");
      await staged.add(roomWithMessage(store, "imported"));
      expect(await expired(1501, 500)).toEqual(["long"]);
      await staged.publish();
      await settle();
      expect(await expired(1501, 500)).toEqual(["imported", "long"]);

      await store.writer.run("plain", append());
      await settle();
      expect(await expired(Date.now() + 2, 1)).toEqual(["imported", "long", "plain", "undated"]);
    },
  );
});

test("the embedded store looks only at the rooms that are unread or expired", async ({ scope }) => {
  const first = await openEmbedded(scope);
  const names = range(1, 300).map((n) => `r${n}`);
  await Promise.all(names.map((name) => first.writer.run(name, openRoom(["bob"]))));
  await first.storage.commit(names.map((name) => roomWithMessage(first, `recent ${name}`)));
  await first.storage.commit([roomWithMessage(first, "old", { oldestMs: 1 })]);
  const { storage, writer } = await first.reopen();
  await storage.unreadRooms("bob");
  await writer.run("r7", append());

  const spies = ["stateAndCursor", "stateOf", "get"].map((method) => vi.spyOn(OpenRooms.prototype, method));
  for (const spy of spies) scope.defer(() => spy.mockRestore());
  expect(await storage.unreadRooms("bob")).toMatchObject([{ name: "r7" }]);
  expect(await storage.expiredRooms(1000, 500, 100)).toEqual(["old"]);
  expect(new Set(spies.flatMap((spy) => spy.mock.calls.map(([room]) => room)))).toEqual(
    new Set(["r7", "old"]),
  );
});

test("the embedded store is right about more members than it can keep marks for", async ({ scope }) => {
  const { storage, writer } = await openEmbedded(scope, { cache_bytes_max: 2 ** 20 });
  const members = range(1, 1200).map((n) => `m${n}`);
  for (const room of ["a", "b", "c"]) await writer.run(room, openRoom(members));
  const counts = async () =>
    new Set(await Promise.all(members.map(async (member) => (await storage.unreadRooms(member)).length)));
  for (const [count, room] of ["a", "b", "c"].entries()) {
    expect(await counts()).toEqual(new Set([count]));
    await writer.run(room, append());
  }
});
