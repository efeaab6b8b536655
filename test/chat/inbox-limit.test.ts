import { describe, expect } from "vitest";
import { PATIENT, startReplica } from "../cluster/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { editStore } from "./spoil.js";
import { BACK_ENDS, follow, importText, startChat } from "./support.js";

const FULL = { reason: "LIMIT_REACHED", metadata: { row: "inbox_rooms_max" } };
const roomOf = (...members) =>
  `${members.map((member) => `member:${member}\t1\n`).join("")}q:n\t0\nmeta:bytes\t0\n`;
const inboxOf = async (chat, member) => (await chat.listInbox({ member })).cursors.map(({ room }) => room);
const join = (chat, room) => chat.joinRoom({ room, member: "bob" });

async function withRooms(scope, store, rows, rooms = ["a", "b", "c"]) {
  const started = await startChat(scope, store, rows);
  await Promise.all(rooms.map((room) => started.chat.openRoom({ room })));
  return started;
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("a join or an import past inbox_rooms_max is refused, and a leave frees a place at once", async ({
    scope,
  }) => {
    const { service, chat } = await withRooms(scope, store, { inbox_rooms_max: 2 });
    await join(chat, "a");
    await service.restart("SIGTERM");
    await importText(chat, "imported", roomOf("bob"));
    const inbox = await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();

    await expect(join(chat, "b")).rejects.toMatchObject(FULL);
    await expect(join(chat, "absent")).rejects.toMatchObject({ reason: "ROOM_NOT_FOUND" });
    await expect(importText(chat, "refused", roomOf("ann", "bob"))).rejects.toMatchObject(FULL);
    await expect(chat.getRoom({ room: "refused" })).rejects.toMatchObject({ reason: "ROOM_NOT_FOUND" });
    await join(chat, "a");
    await chat.append({ room: "a", kind: 1, sender: "ann" });
    await expect.poll(() => inbox.seqs("a")).toEqual([1]);

    await chat.leaveRoom({ room: "a", member: "bob" });
    await join(chat, "b");
    await service.restart("SIGKILL");
    await expect(join(chat, "c")).rejects.toMatchObject(FULL);
    expect(await inboxOf(chat, "bob")).toEqual(["b", "imported"]);
  });

  test("racing joins and imports fill an inbox exactly", async ({ scope }) => {
    const rooms = range(1, 60).map((n) => `r${n}`);
    const rows = { ...PATIENT, inbox_rooms_max: 40 };
    const { database, chat } = await withRooms(scope, store, rows, rooms);
    const clients = [chat, database ? (await startReplica(scope, database.url, rows)).chat : chat];
    const outcomes = await Promise.allSettled(
      rooms.map((room, n) =>
        n % 5 ? join(clients[n % 2], room) : importText(clients[n % 2], `new ${room}`, roomOf("bob")),
      ),
    );

    expect(outcomes.flatMap(({ reason }) => reason ?? [])).toMatchObject(Array(20).fill(FULL));
    expect(await inboxOf(chat, "bob")).toHaveLength(40);
    await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
  });

  test("an import that loses its name at the last moment leaves no inbox entry", async ({ scope }) => {
    const { service, chat } = await withRooms(scope, store, { inbox_rooms_max: 1 });
    const stream = chat.importRoom();
    stream.write({ room: "taken", chunk: Buffer.from(roomOf("bob")) });
    await expect.poll(() => service.metric("postroom_open_streams")).toBe(1);
    await chat.getRoom({ room: "a" });
    await chat.openRoom({ room: "taken" });
    stream.end();
    await expect(stream.response).rejects.toMatchObject({ reason: "ROOM_EXISTS" });

    await join(chat, "a");
    await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
  });

  test("a member who is over a lowered limit gets its inbox back by leaving a room", async ({ scope }) => {
    const { service, chat } = await withRooms(scope, store, {});
    for (const room of ["a", "b", "c"]) await join(chat, room);
    await service.restart("SIGTERM", { inbox_rooms_max: 2 });
    expect(await follow(chat.subscribeInbox({ member: "bob" })).ended).toMatchObject(FULL);

    expect(await inboxOf(chat, "bob")).toEqual(["a", "b", "c"]);
    await chat.leaveRoom({ room: "b", member: "bob" });
    await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
  });
});

test("listing an inbox frees the places of entries that have no join behind them", async ({ scope }) => {
  const { service, chat } = await withRooms(scope, "embedded", { inbox_rooms_max: 1, allow_erase: true });
  // A destroy leaves such entries behind if the room's cursors are damaged.
  await chat.destroyRoom({ room: "b" });
  await service.child.kill("SIGTERM");
  for (const room of ["b", "never imported"])
    await editStore(service, (db) => db.putSync(Buffer.from(`ibob\0${room}`), Buffer.alloc(0)));
  await service.start();
  await expect(join(chat, "a")).rejects.toMatchObject(FULL);

  expect(await inboxOf(chat, "bob")).toEqual([]);
  await expect.poll(() => join(chat, "a")).toMatchObject({ cursor: { room: "a" } });
});
