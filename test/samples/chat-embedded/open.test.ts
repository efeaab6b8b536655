import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { exportText, startChat } from "../../chat/support.js";
import { expectFeedOf } from "../../feed/support.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";

test.for([1])("an embedded chat store of format %i opens whole", async (version, { scope }) => {
  const sample = join(repoRoot, "test/samples/chat-embedded", `v${version}`);
  const store_root = scope.tempDir();
  for (const name of readdirSync(sample).filter((file) => file.endsWith(".gz"))) {
    writeFileSync(join(store_root, basename(name, ".gz")), gunzipSync(readFileSync(join(sample, name))));
  }
  const { chat } = await startChat(scope, "embedded", { store_root });
  const room = "@zoë:example.org";

  expect(await exportText(chat, room)).toBe(readFileSync(join(sample, "expected-plane.txt"), "utf8"));
  expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  expect((await chat.listInbox({ member: "member|0" })).cursors).toMatchObject([{ room, unread: 6 }]);
  await expectFeedOf(chat, room);
});
