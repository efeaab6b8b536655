import { describe, expect } from "vitest";
import {
  appendAll,
  BACK_ENDS,
  exportText,
  follow,
  importText,
  keyed,
  message,
  startChat,
} from "../chat/support.js";
import { PATIENT, until } from "../cluster/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { contentsOf, run } from "./support.js";

const ROWS = { ...PATIENT, allow_erase: true };

async function restoredCopy(scope, from, backEnd) {
  const dir = scope.tempDir();
  await run(scope, from, "backup", dir);
  const to = await startChat(scope, backEnd, ROWS);
  expect(await run(scope, to, "restore", dir)).toMatchObject({ code: 0, stderr: "" });
  await to.service.restart("SIGKILL");
  await until("the store serves", async () => (await to.chat.health()) === "SERVING");
  expect(await contentsOf(to.chat)).toEqual(await contentsOf(from.chat));
  return to.chat;
}

describe.each([BACK_ENDS, BACK_ENDS.toReversed()])("after a restore from %s to %s", (source, target) => {
  test("a removed member and a stranger stay out, and hidden history stays hidden", async ({ scope }) => {
    const from = await startChat(scope, source, ROWS);
    const room = "r";
    const opening = { room, members: ["alice", "bob"], idempotencyKey: "open" };
    await from.chat.openRoom(opening);
    await from.chat.append(message(room, "secret"));
    await from.chat.leaveRoom({ room, member: "bob" });
    await from.chat.joinRoom({ room, member: "cat", fromNow: true });
    await from.chat.append(message(room, "hello"));
    const chat = await restoredCopy(scope, from, target);

    await expect(chat.append(message(room, "back", { sender: "bob" }))).rejects.toMatchObject({
      reason: "NOT_A_MEMBER",
    });
    for (const member of ["bob", "stranger"])
      expect(await follow(chat.subscribe({ room, member })).ended).toMatchObject({ reason: "NOT_A_MEMBER" });
    const cat = await follow(chat.subscribe({ room, member: "cat", afterSeq: 0 })).caughtUp();
    expect(cat.seqs()).toEqual([2]);
    const bob = await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
    expect(bob.frames).toContainEqual(expect.objectContaining({ room, left: true }));
    expect(await chat.openRoom(opening)).toMatchObject({ room: { headSeq: 2, membersOnly: true } });
  });

  test("a late retry is not stored again, whether its message was erased, trimmed or destroyed", async ({
    scope,
  }) => {
    const from = await startChat(scope, source, ROWS);
    const room = "r";
    await from.chat.openRoom({ room });
    await from.chat.append(keyed(room, "destroyed"));
    await from.chat.destroyRoom({ room });
    await from.chat.openRoom({ room });
    for (const body of ["compacted", "trimmed", "erased"]) await from.chat.append(keyed(room, body));
    await from.chat.trimRoom({ room, throughSeq: 2 });
    await run(scope, from, "compact");
    await from.chat.trimRoom({ room, throughSeq: 3 });
    await from.chat.eraseMessages({ room, seqs: [4] });
    const chat = await restoredCopy(scope, from, target);

    for (const [at, body] of ["compacted", "trimmed", "erased"].entries())
      expect(await chat.append(keyed(room, body))).toMatchObject({ seq: at + 2, duplicate: true });
    await expect(chat.append(keyed(room, "destroyed"))).rejects.toMatchObject({ reason: "KEY_REUSED" });
    expect(await chat.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });
});

test("an export has each trimmed key once, though there are more than it sorts at a time", async ({
  scope,
}) => {
  const { chat } = await startChat(scope, "embedded", ROWS);
  const count = 70_000;
  await chat.openRoom({ room: "r" });
  await appendAll(
    chat,
    range(1, count).map((n) => keyed("r", `${n}`)),
    2000,
  );
  await chat.trimRoom({ room: "r", throughSeq: count });
  const text = await exportText(chat, "r");
  expect(text.match(/^trimmed_key:/gm)).toHaveLength(count);
  await importText(chat, "copy", text);
  for (const n of [1, 9999, count])
    expect(await chat.append(keyed("copy", `${n}`))).toMatchObject({ seq: n, duplicate: true });
});
