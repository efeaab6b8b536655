import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { BACK_ENDS, exportText } from "../../chat/support.js";
import { expectFeedOf } from "../../feed/support.js";
import { emptyStore, filesIn, migrated, serve } from "../../migrate/support.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";
import { ERASING, expectFormat2 } from "../chat-format-2.js";
import { expectTimelinesAndMembers } from "../chat-members.js";
import { asVersionOf } from "../plane-text.js";
import { unpackStore } from "./unpack.js";

const sampleOf = (version) => join(repoRoot, "test/samples/chat-embedded", `v${version}`);

async function expectWhole(scope, store, version) {
  const served = await serve(scope, { ...store, ...ERASING });
  const { chat } = served;
  const room = "@zoë:example.org";

  const saved = readFileSync(join(sampleOf(version), "expected-plane.txt"), "utf8");
  expect(asVersionOf(saved, await exportText(chat, room))).toBe(saved);
  expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  expect((await chat.listInbox({ member: "member|0" })).cursors).toMatchObject([{ room, unread: 6 }]);
  expect((await chat.listConversations({ member: "member|0" })).conversations).toMatchObject([
    {
      room: { lastMessageMs: (await chat.fetch({ room })).messages[8].epochMs },
      cursor: { badge: 6 },
      lastMessage: { seq: 9 },
    },
  ]);
  expect((await chat.ack({ room, member: "alice" })).cursor).toMatchObject({ unread: 6, badge: 0 });
  if (version >= 2) await expectFormat2(scope, served);
  await expectFeedOf(chat, room);
  await expectTimelinesAndMembers(served.client, [{ room, member: "bob" }]);
}

describe.each([1, 2])("an embedded chat store of format %i", (version) => {
  test("opens whole", ({ scope }) =>
    expectWhole(scope, { store_root: unpackStore(scope, sampleOf(version)) }, version));

  test.for(BACK_ENDS)("moves whole to %s, and stays as its release left it", async (kind, { scope }) => {
    const store_root = unpackStore(scope, sampleOf(version));
    const [files, target, TMPDIR] = [filesIn(store_root), await emptyStore(scope, kind), scope.tempDir()];
    await migrated(scope, { store_root }, target, { env: { TMPDIR } });
    expect(filesIn(store_root)).toEqual(files);
    expect(readdirSync(TMPDIR)).toEqual([]);
    await expectWhole(scope, target, version);
  });
});
