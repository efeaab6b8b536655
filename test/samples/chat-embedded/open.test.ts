import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { exportText, startChat } from "../../chat/support.js";
import { expectFeedOf } from "../../feed/support.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";
import { expectFormat2 } from "../chat-format-2.js";
import { unpackStore } from "./unpack.js";

test.for([1, 2])("an embedded chat store of format %i opens whole", async (version, { scope }) => {
  const sample = join(repoRoot, "test/samples/chat-embedded", `v${version}`);
  const store_root = unpackStore(scope, sample);
  const { service, chat } = await startChat(scope, "embedded", { store_root });
  const room = "@zoë:example.org";

  expect(await exportText(chat, room)).toBe(readFileSync(join(sample, "expected-plane.txt"), "utf8"));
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
  if (version >= 2) await expectFormat2(scope, service);
  await expectFeedOf(chat, room);
});
