import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { editStore, spoilEntries } from "./spoil.js";
import { appendAll, exportText, fetchAll, importText, message, startChat } from "./support.js";

const CORRUPT = { reason: "STORE_CORRUPT", metadata: { room: "bad" } };
const CLEAN = { ok: true, problems: [] };
const keyed = (room, key, more) => message(room, key, { idempotencyKey: key, ...more });
const errorsOf = (service) => service.logs.filter(({ level }) => level === "error");

/** A stopped store, whose rooms "bad" and "good" have entries of every kind in LMDB. */
async function stoppedStore(scope) {
  const { service, chat } = await startChat(scope, "embedded", { journal_bytes_max: 20_000 });
  for (const room of ["bad", "good"]) {
    await chat.openRoom({ room });
    await appendAll(
      chat,
      ["k1", "k2", "k3"].map((key) => keyed(room, key)),
    );
    await chat.joinRoom({ room, member: "bob" });
    await chat.deleteMessage({ room, seq: 1 });
  }
  await service.child.kill("SIGTERM");
  return { service, chat };
}

/** Writes several journals' worth, which is refused unless checkpoints succeed. */
async function expectGoodRoomWorks(chat) {
  for (const _ of range(1, 10)) await chat.append(message("good", Buffer.alloc(9000)));
  expect(await chat.auditRoom({ room: "good" })).toEqual(CLEAN);
  expect((await chat.listRooms()).rooms.at(-1)).toMatchObject({ name: "good" });
  expect((await chat.listInbox({ member: "bob" })).cursors.at(-1)).toMatchObject({ room: "good" });
  expect(await chat.health()).toBe("SERVING");
}

test.for([
  ["deleted set", "d"],
  ["key index", "K", 1],
  ["cursor", "c"],
  ["tombstone", "t"],
  ["counters", "h"],
  ["block of rows", "r", 1],
  ["block's size", "r"],
])("a room's damaged %s is reported, and stops no other room", async ([, letter, at], { scope }) => {
  const { service, chat } = await stoppedStore(scope);
  await spoilEntries(service, "bad", letter, at);
  await service.start();

  const room = "bad";
  const outcomes = await Promise.allSettled([
    appendAll(
      chat,
      ["k0a", "k0b", "k0c", "k0d", "k4"].map((key) => keyed(room, key)),
    ),
    ...range(2, 9).map((seq) => chat.deleteMessage({ room, seq })),
    chat.ack({ room, member: "bob", readSeq: 1 }),
    chat.joinRoom({ room, member: "ann" }),
    chat.listMembers({ room }),
  ]);
  for (const { reason } of outcomes.filter(({ status }) => status === "rejected")) {
    expect(["STORE_CORRUPT", "SEQ_OUT_OF_RANGE"]).toContain(reason.reason);
  }
  await expectGoodRoomWorks(chat);
  await service.restart("SIGKILL");
  await expectGoodRoomWorks(chat);

  // A size that is too large still leads to the rows, and they pass their checksums.
  if (letter === "r" && at === undefined) return expect(await chat.auditRoom({ room })).toEqual(CLEAN);
  expect(await chat.auditRoom({ room })).toMatchObject({ ok: false });
  await expect.poll(() => errorsOf(service)).toContainEqual(expect.objectContaining({ room }));
  expect(await service.metric("postroom_chat_damaged_rooms")).toBe(1);
});

test("a room whose deletes cannot be saved is set aside, and its export has all that was acknowledged", async ({
  scope,
}) => {
  const { service, chat } = await stoppedStore(scope);
  await service.start();
  await chat.append(message("bad", "acknowledged"));
  await chat.deleteMessage({ room: "bad", seq: 2 });
  const before = await exportText(chat, "bad");
  await service.child.kill("SIGKILL");
  await spoilEntries(service, "bad", "d");
  await service.start();

  await expectGoodRoomWorks(chat);
  await expect
    .poll(() => errorsOf(service))
    .toMatchObject([{ room: "bad", msg: "a damaged room is set aside" }]);
  await expect(chat.append(message("bad", ""))).rejects.toMatchObject(CORRUPT);
  await service.restart("SIGKILL");
  await expect(chat.fetch({ room: "bad" })).rejects.toMatchObject(CORRUPT);
  expect(await exportText(chat, "bad")).toBe(before);
  await importText(chat, "mended", before);
  expect((await fetchAll(chat, "mended")).map(({ deleted }) => deleted)).toEqual([true, true, false, false]);
  expect(await chat.auditRoom({ room: "mended" })).toEqual(CLEAN);
});

test("a room whose counters have vanished does not stop the start, and its name is not given away", async ({
  scope,
}) => {
  const { service, chat } = await stoppedStore(scope);
  await service.start();
  await chat.append(message("bad", "in the journal"));
  await service.child.kill("SIGKILL");
  await editStore(service, (db) => db.removeSync(Buffer.from("hbad")));

  for (const start of [() => service.start(), () => service.restart("SIGTERM")]) {
    await start();
    await expectGoodRoomWorks(chat);
    await expect(chat.openRoom({ room: "bad" })).rejects.toMatchObject(CORRUPT);
    expect((await chat.auditRoom({ room: "bad" })).problems.join()).toContain(
      "acknowledged writes are missing",
    );
  }
});

async function expectOnlyTheRetryRefused(chat, retry) {
  const batch = [message("bad", "before", { sender: "ann" }), retry, keyed("bad", "z", { sender: "ann" })];
  const results = await appendAll(chat, batch);
  expect(results.map(({ refusal }) => refusal?.reason)).toEqual([undefined, "STORE_CORRUPT", undefined]);
}

test.for([
  ["row", "r"],
  ["run of keys", "K"],
])(
  "a retry that needs a damaged %s is refused, and the rest of its batch is stored",
  async ([, letter], { scope }) => {
    const { service, chat } = await stoppedStore(scope);
    await spoilEntries(service, "bad", letter, 1);
    await service.start();
    await expectOnlyTheRetryRefused(chat, keyed("bad", "k2"));
  },
);

test("a room with a damaged cursor can be destroyed, and leaves its members' inboxes", async ({ scope }) => {
  const { service, chat } = await stoppedStore(scope);
  await spoilEntries(service, "bad", "c");
  await service.start({ allow_erase: true });

  expect(await chat.destroyRoom({ room: "bad" })).toMatchObject({ room: { headSeq: 3 } });
  expect((await chat.listInbox({ member: "bob" })).cursors).toMatchObject([{ room: "good" }]);
  await chat.openRoom({ room: "bad" });
  expect(await chat.auditRoom({ room: "bad" })).toEqual(CLEAN);
});
