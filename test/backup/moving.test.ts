import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { filledRoom, follow, message, startChat } from "../chat/support.js";
import { PATIENT, startReplica } from "../cluster/support.js";
import { drain } from "../feed/support.js";
import { test } from "../support/test.js";
import { contentsOf, roomNames, run } from "./support.js";

const ODD_NAMES = ["../../escaped", "/abs", "a\\b:c*?", "Lobby", "CON", " ", "zoë 🙂\u2028", "x".repeat(256)];

/** A room of each kind. The group "push" has had all but the last message of "lobby". */
async function fill(chat) {
  for (const room of ["lobby", "closed", "trimmed", "all trimmed", "erased", "gone", "full", ...ODD_NAMES])
    await filledRoom(chat, room, 5);
  await chat.openRoom({ room: "empty", members: ["carol"] });
  await chat.joinRoom({ room: "lobby", member: "bob" });
  await chat.ack({ room: "lobby", member: "bob", device: "phone", deliveredSeq: 4, readSeq: 2 });
  await chat.updateRoom({ room: "lobby", metadata: Buffer.from([0, 255]), bytesCliff: 9999, msgsCliff: 99 });
  await chat.append(message("lobby", "edited", { replacesSeq: 1, idempotencyKey: "edit" }));
  await chat.deleteMessage({ room: "lobby", seq: 3 });
  await chat.closeRoom({ room: "closed" });
  await chat.trimRoom({ room: "trimmed", throughSeq: 3 });
  await chat.trimRoom({ room: "all trimmed", throughSeq: 5 });
  await chat.eraseMessages({ room: "erased", seqs: [2] });
  await chat.destroyRoom({ room: "gone" });
  // More than one step of an import.
  for (const fill of [1, 2, 3, 4, 5]) await chat.append(message("full", Buffer.alloc(1_000_000, fill)));
  await drain(chat, { group: "push" });
  await chat.append(message("lobby", "last"));
}

test("the documented steps move a store from embedded to a cluster, and back", async ({ scope }) => {
  const old = await startChat(scope, "embedded", { allow_erase: true });
  await fill(old.chat);
  // "full" is over the budget that the stores have from here on.
  const rows = { room_msgs_cliff: 8 };
  await old.service.restart("SIGTERM", rows);
  const cluster = await startChat(scope, "postgres", { ...PATIENT, ...rows });
  const replica = await startReplica(scope, cluster.database.url, { ...PATIENT, ...rows });
  const parent = scope.tempDir();
  const dir = join(parent, "a", "move");

  expect(await run(scope, old, "backup", dir)).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^backed up 15 rooms and 1 group to .*move \([\d.]+ KiB\)\n$/),
    stderr: "",
  });
  expect(await run(scope, cluster, "restore", dir)).toEqual({
    code: 0,
    stdout: "restored 15 rooms and 1 group\nover budget, and so taking no appends: 1 room\n",
    stderr: "",
  });
  expect(readdirSync(parent)).toEqual(["a"]);
  expect(readdirSync(dir).sort()).toEqual(["groups", "manifest.jsonl", "rooms"]);
  expect(await run(scope, cluster, "restore", dir)).toMatchObject({
    code: 0,
    stdout: "restored 0 rooms and 0 groups\nthere already, and left alone: 15 rooms and 1 group\n",
  });

  const back = await startChat(scope, "embedded", rows);
  const again = join(parent, "back");
  expect(await run(scope, { service: replica }, "backup", again)).toMatchObject({ code: 0 });
  expect(await run(scope, back, "restore", again)).toMatchObject({ code: 0 });
  // Small rooms are imported through the journal, so they go through a replay and then a checkpoint.
  for (const signal of ["SIGKILL", "SIGTERM"]) await back.service.restart(signal);

  const contents = await contentsOf(old.chat);
  const [rooms, inbox] = [await old.chat.listRooms({}), await old.chat.listInbox({ member: "bob" })];
  for (const { chat } of [replica, back]) {
    expect(await contentsOf(chat)).toEqual(contents);
    expect(await chat.listRooms({})).toEqual(rooms);
    expect(await chat.listInbox({ member: "bob" })).toEqual(inbox);
    for (const room of await roomNames(chat))
      expect(await chat.auditRoom({ room }), room).toEqual(await old.chat.auditRoom({ room }));
    const events = await drain(chat, { group: "push" });
    expect(events.filter((event) => !event.includes(" rewound "))).toEqual(["lobby 7"]);
    const phone = await follow(chat.subscribe({ room: "lobby", member: "bob", device: "phone" })).caughtUp();
    expect(phone.seqs()).toEqual([5, 6, 7]);
    const retry = message("lobby", "edited", { replacesSeq: 1, idempotencyKey: "edit" });
    expect(await chat.append(retry)).toMatchObject({ seq: 6, duplicate: true });
    await expect(chat.append(message("full", "x"))).rejects.toMatchObject({
      metadata: { row: "room_msgs_cliff" },
    });
  }
});

test("a prefix takes its rooms, and the groups that follow no others", async ({ scope }) => {
  const [from, to] = await Promise.all([startChat(scope), startChat(scope)]);
  for (const room of ["eu-a-1", "eu-b-1", "us-1"]) await filledRoom(from.chat, room, 1);
  for (const prefix of ["", "eu-", "eu-a-", "us-"]) await drain(from.chat, { group: `of ${prefix}`, prefix });
  const dir = scope.tempDir();

  const made = await run(scope, from, "backup", dir, "--prefix", "eu-", "--json");
  expect(JSON.parse(made.stdout)).toMatchObject({ dir, rooms: 2, groups: 2 });
  await run(scope, to, "restore", dir, "--prefix", "eu-a-");
  expect(await roomNames(to.chat)).toEqual(["eu-a-1"]);
  expect((await to.chat.listGroups({})).groups).toMatchObject([{ name: "of eu-a-", lag: 0 }]);
});
