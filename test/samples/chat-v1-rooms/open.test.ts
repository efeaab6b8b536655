/**
 * Stores of postroom-chat/1, written by commit d572f7d. Bob has joined each of their rooms: "empty", "closed" with a
 * body of 600,000 bytes, and "r". That has 60 messages with keys, two of them deleted. Bob has been delivered 40 and
 * has read 20, and zoë joined from now and left. The killed store has commits both in LMDB and in its journal.
 */

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { CHAT_FORMAT } from "@postroom/chat-store/storage/format";
import { openStoreFolder } from "@postroom/store/store-folder";
import { expect } from "vitest";
import { all, say } from "../../client/support.js";
import { emptyStore, jetStreamStore, migrated, serve } from "../../migrate/support.js";
import { startNats } from "../../support/nats-server.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";
import { unpackStore } from "../chat-embedded/unpack.js";
import { ERASING } from "../chat-format-2.js";
import { unpackStreams } from "../chat-jetstream/unpack.js";
import { expectTimelinesAndMembers } from "../chat-members.js";
import { contentsOf } from "./contents.js";

const pathOf = (...path) => join(repoRoot, "test/samples/chat-v1-rooms", ...path);

async function backlog(events) {
  const seqs = [];
  for await (const event of events) {
    if (event.type === "caught_up") break;
    if (event.type === "message") seqs.push(event.seq);
  }
  return seqs;
}

/** Uses what format 1 stored nothing for: seeks by time, devices, edits, metadata, badges and conversations. */
async function expectLaterFeatures(chat) {
  const history = await all(chat.history({ room: "r" }));
  const unread = history.filter(({ seq, deleted }) => seq > 20 && !deleted);
  const { epochMs: sinceMs } = history[44];
  expect((await chat.fetch({ room: "r", sinceMs, limit: 1 })).messages).toEqual([
    history.find(({ epochMs }) => epochMs === sinceMs),
  ]);
  for (const device of ["phone", "laptop"]) {
    const subscribe = () => backlog(chat.subscribe({ room: "r", member: "bob", device }));
    expect(await subscribe()).toEqual(unread.map(({ seq }) => seq));
    expect(await subscribe()).toEqual([]);
  }

  await chat.append(say("edited", { replacesSeq: 59 }));
  await chat.append(say("👍", { silent: true }));
  await chat.updateRoom({ room: "r", metadata: Buffer.from("Title") });

  expect((await chat.fetch({ room: "r", afterSeq: 58, limit: 1 })).messages).toMatchObject([
    { editedSeq: 61 },
  ]);
  expect(await all(chat.listConversations({ member: "bob" }))).toMatchObject([
    {
      room: { name: "r", metadata: Buffer.from("Title"), lastMessageMs: history[59].epochMs },
      cursor: { badge: unread.filter(({ sender }) => sender !== "bob").length },
      lastMessage: { seq: 60 },
    },
    { room: { name: "closed" } },
    { room: { name: "empty" } },
  ]);
}

async function expectWhole(scope, store, sample) {
  const { service, client: chat } = await serve(scope, { ...store, ...ERASING });
  const expected = JSON.parse(gunzipSync(readFileSync(pathOf("expected", `${sample}.json.gz`))));
  expect(await contentsOf(chat)).toMatchObject(expected);
  const repeat = say("1".padEnd(200), { idempotencyKey: "k1" });
  expect(await chat.append(repeat)).toMatchObject({ seq: 1, duplicate: true });
  await expect(chat.append(say("late", { room: "closed" }))).rejects.toMatchObject({ reason: "ROOM_CLOSED" });
  expect(await all(chat.listInbox({ member: "zoë" }))).toEqual([]);
  await chat.joinRoom({ room: "r", member: "zoë" });
  expect(await all(chat.listInbox({ member: "zoë" }))).toMatchObject([{ deliveredSeq: 60, readSeq: 60 }]);
  await expectLaterFeatures(chat);

  const changed = await contentsOf(chat);
  for (const { audit } of changed.each) expect(audit).toEqual({ ok: true, problems: [] });
  await service.restart("SIGKILL");
  expect(await contentsOf(chat)).toEqual(changed);
  await expectTimelinesAndMembers(chat);
  await service.child.kill("SIGKILL");
}

test.for(["stopped", "killed"])(
  "a folder of format 1 whose server was %s opens whole, takes later features, and is closed to format 1",
  async (sample, { scope }) => {
    const store_root = unpackStore(scope, pathOf(sample));

    await expectWhole(scope, { store_root }, sample);

    await expect(openStoreFolder(store_root, { ...CHAT_FORMAT, version: 1 })).rejects.toThrow(
      "upgrade postroom",
    );
  },
);

test("streams of format 1 move whole to PostgreSQL, and take later features", async ({ scope }) => {
  const broker = await startNats(scope);
  await unpackStreams(broker, pathOf("jetstream"));
  const store = await emptyStore(scope, "postgres");

  await migrated(scope, jetStreamStore(broker.url), store);

  await expectWhole(scope, store, "jetstream");
});
