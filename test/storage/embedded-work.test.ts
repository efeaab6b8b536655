import { RowLog } from "@postroom/chat-store/storage/embedded/layout/row-log";
import { SpeakerIndex } from "@postroom/chat-store/storage/embedded/layout/speaker-index";
import { OpenRooms } from "@postroom/chat-store/storage/embedded/open-rooms";
import { SavedRooms } from "@postroom/chat-store/storage/embedded/saved-rooms";
import * as commands from "@postroom/chat-store/write/commands";
import { eraseMessages } from "@postroom/chat-store/write/erasing-commands";
import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { destroyRoom, openEmbedded, openRoom, text } from "./support.js";

const ROOMY = { journal_bytes_max: 2 ** 26 };

function spyOn(scope, type, method) {
  const spy = vi.spyOn(type.prototype, method);
  scope.defer(() => spy.mockRestore());
  return spy;
}

const SEQS = range(1, 256 * 128);
const MEMBERS = range(1, 50).map((n) => `m${n}`);
/** Who sent each message. Mallory's are erased. */
const SENDERS = {
  "all messages": () => "mallory",
  "all but a few": (seq) => (seq % 200 === 0 ? "carol" : "mallory"),
};

test.for(Object.keys(SENDERS))("badges stay cheap once %s are erased", async (name, { scope }) => {
  const senderOf = SENDERS[name];
  const first = await openEmbedded(scope, ROOMY);
  await first.writer.run("r", openRoom(MEMBERS));
  const append = (seq) => new commands.AppendCommand(text("", { sender: senderOf(seq) }));
  await Promise.all(SEQS.map((seq) => first.writer.run("r", append(seq))));
  const erased = SEQS.filter((seq) => senderOf(seq) === "mallory");
  let store = await first.reopen();
  await store.writer.run("r", eraseMessages("r", 0, erased.slice(0, -10)));
  store = await store.reopen();
  await store.writer.run("r", eraseMessages("r", 0, erased.slice(-10)));

  const [rowReads, leafReads] = [spyOn(scope, RowLog, "speakers"), spyOn(scope, SpeakerIndex, "leaf")];
  const listMembers = async () => {
    for (const spy of [rowReads, leafReads]) spy.mockClear();
    const room = await store.storage.room("r");
    const badges = await Promise.all(MEMBERS.map((member) => room.badge(member, 0, 999)));
    expect(new Set(badges)).toEqual(new Set([SEQS.length - erased.length]));
  };
  await listMembers();
  expect(rowReads.mock.calls.length).toBeLessThanOrEqual(name === "all messages" ? 0 : 256);
  await listMembers();
  expect(rowReads.mock.calls.length + leafReads.mock.calls.length).toBe(0);
});

test("a list of rooms reads no marker, before or after a checkpoint", async ({ scope }) => {
  let store = await openEmbedded(scope, ROOMY);
  const names = range(1, 2000).map((n) => `gone${n}`);
  await Promise.all([...names, "kept"].map((name) => store.writer.run(name, openRoom())));
  await Promise.all(names.map((name) => destroyRoom(store.storage, name)));
  const [listings, reads] = [spyOn(scope, SavedRooms, "roomNames"), spyOn(scope, SavedRooms, "get")];

  for (const saved of [false, true]) {
    if (saved) store = await store.reopen();
    for (const spy of [listings, reads]) spy.mockClear();
    expect(await store.storage.list({ prefix: "", after: "", limit: 10 })).toMatchObject([{ name: "kept" }]);
    expect(listings.mock.results.flatMap(({ value }) => value)).toEqual(saved ? ["kept"] : []);
    expect(reads.mock.calls).toEqual(saved ? [["kept"]] : []);
  }
});

test("no more rooms wait in memory for a checkpoint than the cache has room for, twice over", async ({
  scope,
}) => {
  const { storage, change } = await openEmbedded(scope, { ...ROOMY, cache_bytes_max: 2 ** 20 });
  const applied = spyOn(scope, OpenRooms, "apply");
  let most = 0;
  for (const round of range(1, 50)) {
    await storage.commit(range(1, 100).map((n) => change(`${round}/${n}`)));
    most = Math.max(most, applied.mock.contexts[0].unsavedCount);
  }
  expect(most).toBeLessThanOrEqual(2 * (512 + 100));
  expect(await storage.list({ prefix: "", after: "", limit: 9000 })).toHaveLength(5000);
});
