import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect } from "vitest";
import { BACK_ENDS, exportText, message } from "../../chat/support.js";
import { all } from "../../client/support.js";
import { expectFeedOf } from "../../feed/support.js";
import { expectContents } from "../../migrate/contents.js";
import { emptyStore, jetStreamStore, migrated, roomsOf, serve, whileServing } from "../../migrate/support.js";
import { managerOf, startNats } from "../../support/nats-server.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";
import { ERASING, expectFormat2 } from "../chat-format-2.js";
import { expectTimelinesAndMembers } from "../chat-members.js";
import { asVersionOf } from "../plane-text.js";
import { unpackStreams } from "./unpack.js";

const folderOf = (sample) => join(repoRoot, "test/samples/chat-jetstream", sample);
const read = (sample, name) => gunzipSync(readFileSync(join(folderOf(sample), name))).toString();

/** Gives a new store that a sample has been moved to. The streams must be left as they were. */
async function movedTo(scope, kind, sample) {
  const broker = await startNats(scope);
  await unpackStreams(broker, folderOf(sample));
  const { streams } = await managerOf(broker);
  const describeStreams = async () =>
    (await all(streams.list())).map(({ config, state }) => ({ config, state }));
  const before = await describeStreams();
  const store = await emptyStore(scope, kind);
  await migrated(scope, jetStreamStore(broker.url), store);
  expect(await describeStreams()).toEqual(before);
  return store;
}

describe.each(BACK_ENDS)("to %s", (kind) => {
  test.for([1, 2])("chat streams of format %i move whole", async (version, { scope }) => {
    const served = await serve(scope, { ...(await movedTo(scope, kind, `v${version}`)), ...ERASING });
    const { chat } = served;
    const room = "@zoë:example.org";

    const saved = read(`v${version}`, "expected-plane.txt.gz");
    expect(asVersionOf(saved, await exportText(chat, room))).toBe(saved);
    expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
    expect((await chat.listInbox({ member: "member|0" })).cursors).toMatchObject([{ room, unread: 72 }]);
    if (version >= 2) await expectFormat2(scope, served);
    await expectFeedOf(chat, room);
    await chat.reopenRoom({ room });
    expect(await chat.append(message(room, "new"))).toMatchObject({ seq: 76 });
    await chat.append(message(room, "edit", { sender: "alice".padEnd(250, "."), replacesSeq: 2 }));
    expect((await chat.fetch({ room, skipDeleted: true, limit: 1 })).messages).toMatchObject([
      { seq: 2, editedSeq: 77 },
    ]);
    expect((await chat.listConversations({ member: "member|0" })).conversations).toMatchObject([
      { cursor: { badge: 73 }, lastMessage: { seq: 76 } },
    ]);
    await expectTimelinesAndMembers(served.client);
  });

  // The last release on JetStream wrote this sample with shards|3, and gave the rooms that it is compared with.
  test("three shards move whole, with keys that were kept only as digests", async ({ scope }) => {
    const store = await movedTo(scope, kind, "v2-shards");
    // That release wrote version 2 only where it had to, which here is for the trimmed rooms.
    const asReleased = (text) => asVersionOf(`meta:format\t${text.includes("meta:first") ? 2 : 1}\n`, text);
    expect(await whileServing(scope, store, (served) => roomsOf(served, asReleased))).toMatchObject(
      JSON.parse(read("v2-shards", "expected-rooms.json.gz")),
    );
    // Format 2 kept no head in a marker.
    await whileServing(scope, { ...store, ...ERASING }, (served) => expectContents(served, 0));
  });
});
