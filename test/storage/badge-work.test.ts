import { BadgeCache } from "@postroom/chat-store/badges/badge-cache";
import { MemberCounter } from "@postroom/chat-store/badges/member-counter";
import { AppendCommand, join, leave } from "@postroom/chat-store/write/commands";
import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { openEmbedded, openRoom, text } from "./support.js";

const MINE = range(1, 200).map((n) => `mine-${n}`);
const THEIRS = range(1, 200).map((n) => `theirs-${n}`);

/** A store in which bob has 200 rooms, 3 of them unread. `count` gives a badge, and the reads that it took. */
async function countedStore(scope, cacheBytes) {
  const { storage, writer, listener } = await openEmbedded(scope, { journal_bytes_max: 2 ** 24 });
  const cache = new BadgeCache(cacheBytes);
  listener.roomChanged.mockImplementation((room, { version }) => cache.roomChanged(room, version));
  listener.joined.mockImplementation((member, room) => cache.joined(member, room));
  const append = (rooms) => Promise.all(rooms.map((room) => writer.run(room, new AppendCommand(text("")))));
  await Promise.all(MINE.map((room) => writer.run(room, openRoom(["bob"]))));
  await Promise.all(THEIRS.map((room) => writer.run(room, openRoom(["ann"]))));
  await append(MINE.slice(0, 3));

  const [opens, scans] = [vi.spyOn(storage, "room"), vi.spyOn(storage, "unreadRooms")];
  const counterWith = (turn = async () => {}) => new MemberCounter(storage, cache, 999, { turn });
  const count = async (...members) => {
    for (const spy of [opens, scans]) spy.mockClear();
    const [counts] = await Promise.all(members.map((member) => counterWith().counts(member)));
    const badge = [...counts.values()].reduce((sum, one) => sum + one, 0);
    return { badge, opens: opens.mock.calls.length, scans: scans.mock.calls.length };
  };
  return { writer, cache, append, count, counterWith };
}

test("a badge reads only the member's rooms that have changed, and never more than a first count", async ({
  scope,
}) => {
  const { writer, cache, append, count } = await countedStore(scope, 2 ** 20);
  expect(await count("bob", "bob")).toEqual({ badge: 3, opens: 3, scans: 1 });
  await count("ann");
  await append(THEIRS);
  expect(await count("bob")).toEqual({ badge: 3, opens: 0, scans: 0 });

  await append(["mine-1", "mine-9"]);
  expect(await count("bob", "bob")).toEqual({ badge: 5, opens: 2, scans: 0 });
  await writer.run("theirs-1", join({ member: "bob" }));
  await writer.run("mine-1", leave({ member: "bob" }));
  expect(await count("bob")).toEqual({ badge: 4, opens: 2, scans: 0 });
  await append(["mine-1"]);
  expect(await count("bob")).toEqual({ badge: 4, opens: 0, scans: 0 });

  await Promise.all(MINE.map((room) => writer.run(room, join({ member: "eve" }))));
  expect(await count("bob")).toEqual({ badge: 4, opens: 4, scans: 1 });
  cache.missedNews();
  expect(await count("bob")).toEqual({ badge: 4, opens: 4, scans: 1 });
});

test.for([
  ["one member", 60_000],
  ["no member", 1],
])("badges are right with a cache that holds %s", async ([, cacheBytes], { scope }) => {
  const { append, count } = await countedStore(scope, cacheBytes);
  for (const round of range(1, 2)) {
    await append(["mine-1", "theirs-1"]);
    expect(await count("bob")).toMatchObject({ badge: 3 + round, scans: 1 });
    expect(await count("ann")).toMatchObject({ badge: round, scans: 1 });
  }
});

test("a call that shares a count outlasts the cancel of the one that began it", async ({ scope }) => {
  const { count, counterWith } = await countedStore(scope, 2 ** 20);
  const cancelled = counterWith(() => Promise.reject(new Error("cancelled"))).counts("bob");
  const sharing = count("bob");
  await expect(cancelled).rejects.toThrow("cancelled");
  expect(await sharing).toMatchObject({ badge: 3 });
});
