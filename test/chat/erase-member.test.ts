import { once } from "node:events";
import { describe, expect } from "vitest";
import { healthIs, startReplica } from "../cluster/support.js";
import { range } from "../support/range.js";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { appendAll, BACK_ENDS, eraseMember, fetchAll, follow, message, startChat } from "./support.js";

const ROWS = { allow_erase: true, member_devices_max: 1 };

/** Opens a room in which `sender` wrote every other message, starting with the first. Gives the appends. */
async function conversation(chat, room, sender, count) {
  const appends = range(1, count).map((seq) =>
    message(room, "hi", { sender: seq % 2 ? sender : "bob", idempotencyKey: `k${seq}` }),
  );
  await chat.openRoom({ room });
  await appendAll(chat, appends);
  return appends;
}

async function sendersIn(chat, room) {
  return (await fetchAll(chat, room)).map(({ sender }) => sender);
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, ROWS);

  test("a member goes from rooms that it is in, has left or never joined, with its cursors and devices", async () => {
    const { here, there } = shared;
    const member = "mal";
    const rooms = ["joined", "left", "never joined"];
    const [[first]] = await Promise.all(rooms.map((room) => conversation(here, room, member, 3)));
    await conversation(here, "only read", "malcolm", 2);
    await here.append(message("only read", "a word about mal"));
    for (const room of ["joined", "left", "only read"]) {
      await here.joinRoom({ room, member });
      await here.ack({ room, member, readSeq: 2, device: "phone" });
    }
    await here.leaveRoom({ room: "left", member });
    await here.closeRoom({ room: "never joined" });
    const reader = await follow(there.subscribe({ room: "joined", member: "bob" })).caughtUp();

    const counts = { searchedRooms: 4, changedRooms: 4, erasedCount: 6, erasedBytes: 12, done: true };
    expect(await eraseMember(here, { member, dryRun: true })).toMatchObject(counts);
    expect(await eraseMember(here, { member })).toMatchObject(counts);

    for (const room of rooms) expect(await sendersIn(there, room)).toEqual(["", "bob", ""]);
    expect(await sendersIn(there, "only read")).toEqual(["malcolm", "bob", "alice"]);
    expect((await there.listInbox({ member })).cursors).toEqual([]);
    expect((await there.listMembers({ room: "joined" })).cursors).toEqual([]);
    expect((await there.listRooms({})).rooms.map(({ name }) => name)).toEqual([...rooms, "only read"]);
    await expect.poll(() => reader.deletedSeqs()).toEqual([1, 3]);
    expect(await there.append(first)).toMatchObject({ seq: 1, duplicate: true });
    expect(await eraseMember(there, { member })).toMatchObject({ changedRooms: 0, erasedCount: 0 });

    // The name's next holder starts afresh, and has the one place for a device.
    const { cursor } = await there.ack({ room: "left", member, device: "tablet" });
    expect(cursor).toMatchObject({ deliveredSeq: 0, readSeq: 0 });
    for (const room of rooms) expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });

  test("its name goes from others' mentions, and its reactions and replies from the counts", async () => {
    const { here, there } = shared;
    const [room, member] = ["talk", "gossip"];
    await here.openRoom({ room, members: ["alice", "bob", member] });
    await here.openRoom({ room: "talk elsewhere" });
    await appendAll(here, [
      message(room, "first", { mentions: ["bob", member, "gossips"] }),
      message(room, "deleted", { mentions: [member] }),
      message(room, "👍", { sender: member, reactsToSeq: 1 }),
      message(room, "reply", { sender: member, parentSeq: 1, mentions: ["bob", member] }),
      ...range(1, 300).map(() => message("talk elsewhere", "hey", { mentions: [member] })),
    ]);
    await here.deleteMessage({ room, seq: 2 });
    const mentionsOfAlice = async () => {
      const { frames, ended } = record(there.exportMember({ member: "alice" }));
      await ended;
      const messages = frames.flatMap((frame) => (frame.room.startsWith(room) ? frame.messages : []));
      return messages.flatMap(({ mentions }) => mentions);
    };

    const counts = { changedRooms: 2, erasedCount: 2 };
    expect(await eraseMember(here, { member, dryRun: true })).toMatchObject(counts);
    expect(await mentionsOfAlice()).toHaveLength(304);
    expect(await eraseMember(here, { member })).toMatchObject(counts);

    expect(await mentionsOfAlice()).toEqual(["bob", "gossips"]);
    expect((await there.fetch({ room, timeline: true })).messages).toMatchObject([
      { body: Buffer.from("first"), mentions: ["bob", "gossips"], reactions: [], replyCount: 0 },
      { deleted: true },
    ]);
    expect((await there.ack({ room, member: "bob" })).cursor).toMatchObject({ mentionCount: 1 });
    expect((await there.joinRoom({ room, member })).cursor).toMatchObject({ mentionCount: 0 });
    expect(await eraseMember(here, { member })).toMatchObject({ changedRooms: 1, erasedCount: 0 });
    expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });

  test("rooms that are trimmed and destroyed under it do not stop it", async () => {
    const { here, there } = shared;
    const member = "racer";
    const rooms = range(1, 12).map((n) => `raced ${n}`);
    await Promise.all(rooms.map((room) => conversation(here, room, member, 600)));
    const stream = here.eraseMember({ member });
    const { ended } = record(stream);
    await once(stream, "data");
    await Promise.all(
      rooms.map((room, at) =>
        at % 2 ? there.destroyRoom({ room }) : there.trimRoom({ room, throughSeq: 598 }),
      ),
    );
    expect(await ended).toMatchObject({ code: 0 });
    for (const room of rooms.filter((_, at) => at % 2 === 0)) {
      expect(await sendersIn(there, room)).toEqual(["", "bob"]);
      expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
    }
  });

  test("every way of erasing gets through in a room that is written to without a pause", async () => {
    const { here, there } = shared;
    const room = "busy";
    await conversation(here, room, "chatty", 1200);
    const writers = range(1, 4).map(async () => {
      for (;;) await there.append(message(room, "more"));
    });
    const stopped = Promise.allSettled(writers);

    const seqs = range(1, 300).map((n) => 2 * n);
    expect(await here.eraseMessages({ room, seqs })).toMatchObject({ erasedCount: 300 });
    expect(await eraseMember(here, { member: "chatty" })).toMatchObject({ erasedCount: 600 });
    expect(await here.trimRoom({ room, throughSeq: 1100 })).toMatchObject({ trimmedCount: 1100 });
    await here.destroyRoom({ room });
    for (const { reason } of await stopped) expect(reason).toMatchObject({ reason: "ROOM_NOT_FOUND" });
  });
});

test.for([
  ["embedded", "its next start"],
  ["postgres", "another replica"],
])("on the %s store, the work of a killed server is finished by %s", async ([store], { scope }) => {
  const rows = { ...ROWS, erase_resume_ms: 300 };
  const { chat, service, database } = await startChat(scope, store, rows);
  const heir = database ? await startReplica(scope, database.url, rows) : Object.assign(service, { chat });
  const member = "victim";
  const rooms = range(1, 9).map((n) => `room ${n}`);
  await Promise.all(rooms.map((room) => conversation(chat, room, member, 1000)));
  await chat.joinRoom({ room: "room 9", member });

  await once(chat.eraseMember({ member }), "data");
  await (database ? service.child.kill() : service.restart());
  await healthIs(heir, "SERVING");
  await heir.child.printed(/took up the erasure.*"msg":"erased a member"/s);

  for (const room of rooms) expect(new Set(await sendersIn(heir.chat, room))).toEqual(new Set(["", "bob"]));
  expect((await heir.chat.listInbox({ member })).cursors).toEqual([]);

  // The job is over, so it does not reach what is sent under the name from now on.
  await heir.chat.append(message("room 1", "back", { sender: member }));
  await heir.restart();
  await healthIs(heir, "SERVING");
  expect(await eraseMember(heir.chat, { member, dryRun: true })).toMatchObject({ erasedCount: 1 });
  expect(heir.child.stdout).not.toContain("took up");
});
