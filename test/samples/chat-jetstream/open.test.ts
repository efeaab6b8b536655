import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect } from "vitest";
import { exportText, message } from "../../chat/support.js";
import { PATIENT, startReplica } from "../../cluster/support.js";
import { expectFeedOf } from "../../feed/support.js";
import { startNats } from "../../support/nats-server.js";
import { repoRoot } from "../../support/scope.js";
import { test } from "../../support/test.js";
import { expectFormat2 } from "../chat-format-2.js";
import { unpackStreams } from "./unpack.js";

test.for([1, 2])("chat streams of format %i open whole", async (version, { scope }) => {
  const sample = join(repoRoot, "test/samples/chat-jetstream", `v${version}`);
  const read = (name) => gunzipSync(readFileSync(join(sample, name))).toString();
  const broker = await startNats(scope);
  await unpackStreams(broker, sample);
  const replica = await startReplica(scope, broker.url, PATIENT);
  const { chat } = replica;
  const room = "@zoë:example.org";

  expect(await exportText(chat, room)).toBe(read("expected-plane.txt.gz"));
  expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  expect((await chat.listInbox({ member: "member|0" })).cursors).toMatchObject([{ room, unread: 72 }]);
  if (version >= 2) await expectFormat2(scope, replica);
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
});
