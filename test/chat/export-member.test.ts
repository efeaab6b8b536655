import { once } from "node:events";
import { describe, expect } from "vitest";
import { startGuarded } from "../access/support.js";
import { all, chatClient, say } from "../client/support.js";
import { range } from "../support/range.js";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { appendAll, BACK_ENDS, eraseMember, fetchAll, message } from "./support.js";

const PAGE_BYTES = 128 * 1024;
const ROWS = { allow_erase: true, page_bytes_max: PAGE_BYTES, body_bytes_max: 200_000 };

async function exportOf(chat, member) {
  const { frames, ended } = record(chat.exportMember({ member }));
  expect(await ended).toMatchObject({ code: 0 });
  return frames;
}

const messagesIn = (frames, room) =>
  frames.filter((frame) => frame.room === room).flatMap(({ messages }) => messages);
const seqsIn = (frames, room) => messagesIn(frames, room).map(({ seq }) => seq);

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, ROWS);

  test("it has all that a member sent, deleted or not, and its cursors and devices", async () => {
    const { here, there } = shared;
    const member = "mia";
    const own = (room, body, more) => here.append(message(room, body, { sender: member, ...more }));
    for (const room of ["left", "joined"]) await here.openRoom({ room, members: [member, "alice"] });
    for (const room of ["only mentioned", "never joined", "guest"]) await here.openRoom({ room });
    await here.append(message("joined", "another's"));
    await own("joined", "first", { mentions: ["alice"], kind: 3 });
    await own("joined", "edit", { replacesSeq: 2 });
    await own("joined", "reply", { parentSeq: 1, mentions: ["bob", member] });
    await own("joined", "👍", { reactsToSeq: 1 });
    const fetched = await fetchAll(here, "joined");
    await here.deleteMessage({ room: "joined", seq: 4 });
    await here.updateMember({ room: "joined", member, muted: true, metadata: Buffer.from("nick") });
    await here.ack({ room: "joined", member, deliveredSeq: 5, device: "phone" });
    for (const body of ["trimmed", "erased", "kept"]) await own("left", body);
    await here.trimRoom({ room: "left", throughSeq: 1 });
    await here.eraseMessages({ room: "left", seqs: [2] });
    await here.leaveRoom({ room: "left", member });
    await own("never joined", "passing");
    await here.append(message("only mentioned", "hi", { mentions: [member] }));
    await here.append(message("guest", "hi"));
    await here.ack({ room: "guest", member, readSeq: 1 });

    const frames = await exportOf(there, member);
    expect([...new Set(frames.map(({ room }) => room))]).toEqual([
      "guest",
      "joined",
      "left",
      "never joined",
      "",
    ]);
    expect(messagesIn(frames, "joined")).toEqual(
      fetched.slice(1).map((one) => ({ ...one, editedSeq: 0, deleted: one.seq === 4 })),
    );
    expect(messagesIn(frames, "joined")[2]).toMatchObject({
      body: Buffer.from("reply"),
      mentions: ["bob", member],
    });
    expect([seqsIn(frames, "left"), seqsIn(frames, "never joined")]).toEqual([[3], [1]]);
    expect(frames.flatMap(({ cursor }) => cursor ?? [])).toMatchObject([
      { room: "guest", joined: false, readSeq: 1 },
      { room: "joined", joined: true, deliveredSeq: 5, muted: true, metadata: Buffer.from("nick") },
      { room: "left", joined: false },
    ]);
    expect(frames.flatMap(({ devices }) => devices)).toMatchObject([{ name: "phone" }]);

    await eraseMember(here, { member });
    expect(await exportOf(there, member)).toEqual([]);
  });

  test("it comes in order and in bounded frames, from many rooms and from long ones", async () => {
    const { here, there } = shared;
    const member = "prolific";
    const rooms = range(100, 399).map((n) => `many ${n}`);
    await Promise.all([...rooms, "long"].map((room) => here.openRoom({ room })));
    const isOwn = (seq) => seq % 700 === 0 || (seq > 1000 && seq <= 2200);
    const bodyOf = (seq) => Buffer.alloc(seq === 1500 ? 200_000 : isOwn(seq) ? 400 : 10);
    await appendAll(here, [
      ...rooms.map((room) => message(room, "hi", { sender: member })),
      ...range(1, 3600).map((seq) => message("long", bodyOf(seq), isOwn(seq) && { sender: member })),
    ]);

    const frames = await exportOf(there, member);
    expect(seqsIn(frames, "long")).toEqual(range(1, 3600).filter(isOwn));
    expect(frames.map(({ room }) => room).filter((room) => room !== "long")).toEqual(rooms);
    for (const { messages } of frames.filter((frame) => frame.messages.length > 1))
      expect(messages.reduce((sum, { body }) => sum + body.length, 0)).toBeLessThan(PAGE_BYTES);
  });

  test("a trim and a destroy under a slow reader do not end it", async () => {
    const { here, there } = shared;
    const member = "overtaken";
    const rooms = ["slow 1", "slow 2", "slow 3"];
    for (const room of rooms) await here.openRoom({ room });
    const appends = (room, count) =>
      range(1, count).map(() => message(room, Buffer.alloc(100_000), { sender: member }));
    await appendAll(here, [...appends("slow 1", 60), ...appends("slow 2", 1), ...appends("slow 3", 1)], 5);

    const stream = there.exportMember({ member });
    const { frames, ended } = record(stream);
    await once(stream, "data");
    stream.pause();
    await here.destroyRoom({ room: "slow 2" });
    await here.trimRoom({ room: "slow 1", throughSeq: 59 });
    stream.resume();
    await once(stream, "end");
    expect(await ended).toMatchObject({ code: 0 });
    expect(seqsIn(frames, "slow 1").length).toBeLessThan(60);
    expect(rooms.map((room) => seqsIn(frames, room).at(-1))).toEqual([60, undefined, 1]);
  });
});

test("it takes an admin and a name, covers the token's rooms, and works with erasure off", async ({
  scope,
}) => {
  const grants = { root: ["admin"], team: ["admin", "c-", "a-"], app: ["write"] };
  const { address, tokens } = await startGuarded(scope, "chat-store", grants);
  const [root, team, app] = Object.values(tokens).map((token) => chatClient(scope, { address, token }));
  const member = "alice";
  for (const room of ["a-1", "b-1", "c-1"]) {
    await root.openRoom({ room });
    await root.append(say("hi", { room, sender: member }));
  }
  const roomsFor = async (chat) => (await all(chat.exportMember({ member }))).map(({ room }) => room);

  expect([await roomsFor(root), await roomsFor(team)]).toEqual([
    ["a-1", "b-1", "c-1"],
    ["a-1", "c-1"],
  ]);
  await expect(roomsFor(app)).rejects.toMatchObject({ reason: "FORBIDDEN" });
  for (const bad of ["", "a\u0001"])
    await expect(all(root.exportMember({ member: bad }))).rejects.toMatchObject({
      reason: "INVALID_FIELD",
      metadata: { field: "member" },
    });
});
