import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { appendAll, BACK_ENDS, bodiesOf, eraseMember, follow, keyed, message } from "./support.js";

const NOT_A_MEMBER = { reason: "NOT_A_MEMBER", code: 7 };
const from = (sender, room, body, more) => message(room, body, { sender, ...more });
const texts = (messages) => messages.map(({ body }) => body.toString());
const notices = ({ frames }) =>
  frames.filter(({ left }) => left).map(({ room, destroyed }) => (destroyed ? `${room} destroyed` : room));

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { allow_erase: true, room_members_max: 5 });
  const connect = (member, device, more) =>
    follow(shared.there.subscribeInbox({ member, device, ...more })).caughtUp();

  test.for([
    ["opened with members", ["ann", "bob"]],
    ["open to all", []],
  ])("whoever has left a room %s cannot read or write until joined again", async ([room, members]) => {
    const { here, there } = shared;
    await here.openRoom({ room, members });
    const first = keyed(room, "first", { sender: "bob" });
    await here.append(first);
    const bob = await follow(there.subscribe({ room, member: "bob" })).caughtUp();

    await here.leaveRoom({ room, member: "bob" });
    await here.append(from("ann", room, "secret"));

    expect(await bob.ended).toMatchObject({ ...NOT_A_MEMBER, metadata: { room, member: "bob" } });
    expect(bob.seqs()).toEqual([1]);
    expect(await follow(there.subscribe({ room, member: "bob", afterSeq: 0 })).ended).toMatchObject(
      NOT_A_MEMBER,
    );
    await expect(there.append(from("bob", room, "more"))).rejects.toMatchObject(NOT_A_MEMBER);
    const [edit] = await appendAll(there, [from("bob", room, "changed", { replacesSeq: 1 })]);
    expect(edit.refusal.reason).toBe("NOT_A_MEMBER");
    expect(await there.append(first)).toMatchObject({ seq: 1, duplicate: true });
    expect(await there.ack({ room, member: "bob", readSeq: 2 })).toMatchObject({
      advanced: false,
      cursor: { readSeq: 0, unread: 0, badge: 0 },
    });

    await here.joinRoom({ room, member: "bob" });
    expect(await there.append(from("bob", room, "back"))).toMatchObject({ seq: 3 });
    expect((await follow(there.subscribe({ room, member: "bob" })).caughtUp()).seqs()).toEqual([1, 2, 3]);
  });

  test("a room that was opened with members takes a bot's message, but no stranger's read or ack", async () => {
    const { here } = shared;
    const room = "private";
    expect((await here.openRoom({ room, members: ["ann"] })).room.membersOnly).toBe(true);
    await here.append(from("bot", room, "hello"));

    expect(await follow(here.subscribe({ room, member: "eve" })).ended).toMatchObject(NOT_A_MEMBER);
    await expect(here.ack({ room, member: "eve", readSeq: 1 })).rejects.toMatchObject(NOT_A_MEMBER);
    const probe = { room, asMember: "eve", landmark: { seq: 9 } };
    await expect(here.fetch(probe)).rejects.toMatchObject(NOT_A_MEMBER);
    expect(await follow(here.subscribe({ room })).ended).toMatchObject({ reason: "INVALID_FIELD" });
    expect((await follow(here.subscribe({ room, asService: true })).caughtUp()).seqs()).toEqual([1]);
  });

  test("a room that is made members-only puts out its other readers", async () => {
    const { here, there } = shared;
    const room = "closing in";
    await here.openRoom({ room });
    await here.joinRoom({ room, member: "ann" });
    const [ann, eve] = await Promise.all(
      ["ann", "eve"].map((member) => follow(there.subscribe({ room, member })).caughtUp()),
    );

    await here.updateRoom({ room, membersOnly: true });
    await here.append(message(room, "secret"));

    expect(await eve.ended).toMatchObject(NOT_A_MEMBER);
    await expect.poll(() => [ann.seqs(), eve.seqs()]).toEqual([[1], []]);
  });

  test("readers who only ack cannot keep members out", async () => {
    const { here } = shared;
    const room = "crowded";
    await here.openRoom({ room });
    await here.append(message(room, "hello"));
    const full = { metadata: { row: "room_members_max" } };
    for (const n of range(1, 5)) await here.ack({ room, member: `made-up ${n}`, readSeq: 1 });
    await expect(here.ack({ room, member: "one more", readSeq: 1 })).rejects.toMatchObject(full);

    for (const n of range(1, 5)) await here.joinRoom({ room, member: `real ${n}` });
    await expect(here.joinRoom({ room, member: "made-up 1" })).rejects.toMatchObject(full);
  });

  test("each device is told of a leave and a destroy, live or later, until it acks", async () => {
    const { here } = shared;
    const member = "dan";
    for (const room of ["d1", "d2", "d3"]) await here.openRoom({ room, members: [member] });
    const phone = await connect(member, "phone");

    await here.leaveRoom({ room: "d1", member });
    await here.destroyRoom({ room: "d2" });
    await here.leaveRoom({ room: "d3", member });
    await here.joinRoom({ room: "d3", member });

    await expect.poll(() => notices(phone)).toEqual(expect.arrayContaining(["d1", "d2 destroyed"]));
    for (const room of ["d1", "d2"]) await here.ack({ room, member, device: "phone" });
    expect(notices(await connect(member, "phone"))).toEqual([]);
    for (const device of ["laptop", "laptop", ""])
      expect(notices(await connect(member, device))).toEqual(["d1", "d2 destroyed"]);
  });

  test("a device that slept through a destroy and a reopening is told before the new messages", async () => {
    const { here } = shared;
    const [room, member] = ["again", "flo"];
    await here.openRoom({ room, members: [member] });
    await here.append(message(room, "old"));
    await here.destroyRoom({ room });
    await here.openRoom({ room, members: [member] });
    await here.append(message(room, "new"));

    expect((await connect(member, "phone")).frames).toMatchObject([
      { room, left: true, destroyed: true },
      { room, messages: [{ seq: 2 }] },
      { caughtUp: true },
    ]);
    // A device that holds a message of the new room has been told, even if its acks were lost.
    const [{ seq, epochMs }] = (await here.fetch({ room })).messages;
    const landmarks = [{ room, landmark: { seq, epochMs } }];
    expect(notices(await connect(member, "phone", { landmarks }))).toEqual([]);
  });

  test("from_now hides what came before, and its later edits, from every call for that member", async () => {
    const { here, there } = shared;
    const [room, member] = ["late", "cat"];
    await here.openRoom({ room, members: ["ann"] });
    for (const body of ["secret 1", "secret 2"]) await here.append(from("ann", room, body));
    await here.joinRoom({ room, member, fromNow: true });
    expect((await there.listConversations({ member })).conversations[0].lastMessage).toBeUndefined();
    const live = await connect(member);

    await here.append(from("ann", room, "secret 3", { replacesSeq: 1 }));
    await here.deleteMessage({ room, seq: 2 });
    await here.append(from("ann", room, "welcome"));

    await expect.poll(() => live.seqs()).toEqual([3, 4]);
    const replay = await follow(there.subscribe({ room, member, afterSeq: 0 })).caughtUp();
    const page = (more) => there.fetch({ room, asMember: member, ...more });
    for (const messages of [live.messages(), replay.messages(), (await page()).messages])
      expect(messages).toMatchObject([
        { seq: 3, deleted: true, sender: "", body: Buffer.alloc(0), replacesSeq: 0 },
        { body: Buffer.from("welcome") },
      ]);
    expect([live.deletedSeqs(), replay.deletedSeqs()]).toEqual([[], []]);
    expect(texts((await page({ skipDeleted: true, limit: 1 })).messages)).toEqual(["welcome"]);
    const [{ epochMs }] = (await here.fetch({ room })).messages;
    const guess = { seq: 1, epochMs, bodyCrc32: 1 };
    await expect(page({ landmark: guess })).resolves.toMatchObject({ headSeq: 4 });

    await here.leaveRoom({ room, member });
    await here.joinRoom({ room, member });
    expect((await page()).messages).toHaveLength(2);
    await here.joinRoom({ room, member, showHistory: true });
    expect((await page()).messages).toHaveLength(4);
  });

  test("a device is told of a leave that a join with from_now has followed, since it must drop what it holds", async () => {
    const { here } = shared;
    const [room, member] = ["rejoined", "fay"];
    await here.openRoom({ room, members: [member] });
    await here.append(from(member, room, "mine"));
    const live = await connect(member, "laptop");

    await here.leaveRoom({ room, member });
    await here.joinRoom({ room, member, fromNow: true });
    await here.append(message(room, "new"));

    await expect.poll(() => [notices(live), live.seqs()]).toEqual([[room], [1, 2]]);
    const { frames } = await connect(member, "phone");
    expect(frames).toMatchObject([{ room, left: true }, { messages: [{ seq: 2 }] }, { caughtUp: true }]);
    await here.ack({ room, member, device: "phone", deliveredSeq: 2 });
    expect(notices(await connect(member, "phone"))).toEqual([]);
    expect(await here.deleteMessage({ room, seq: 1, asMember: member })).toEqual({ alreadyDeleted: false });
  });

  test("show_history only marks the history as read", async () => {
    const { here } = shared;
    const [room, member] = ["shown", "gil"];
    await here.openRoom({ room });
    await here.append(message(room, "old"));
    const { cursor } = await here.joinRoom({ room, member, fromNow: true, showHistory: true });
    expect(cursor).toMatchObject({ readSeq: 1, badge: 0 });
    expect(texts((await here.fetch({ room, asMember: member })).messages)).toEqual(["old"]);
  });

  test("a call as a member needs it in the room, and touches only its own messages", async () => {
    const { here } = shared;
    const room = "as";
    await here.openRoom({ room });
    for (const member of ["ann", "bob"]) await here.joinRoom({ room, member });
    await here.append(from("ann", room, "hers"));
    const calls = (asMember) => [
      () => here.append(from("", room, "his", { asMember })),
      () => here.fetch({ room, asMember }),
      () => here.getRoom({ room, asMember }),
      () => here.listMembers({ room, asMember }),
      () => here.deleteMessage({ room, seq: 2, asMember }),
    ];

    for (const call of calls("eve")) await expect(call()).rejects.toMatchObject(NOT_A_MEMBER);
    for (const call of calls("")) await expect(call()).rejects.toMatchObject({ reason: "INVALID_FIELD" });
    for (const call of calls("bob")) await call();
    const forbidden = { reason: "FORBIDDEN", metadata: { member: "bob" } };
    await expect(here.append(from("ann", room, "x", { asMember: "bob" }))).rejects.toMatchObject(forbidden);
    await expect(here.deleteMessage({ room, seq: 1, asMember: "bob" })).rejects.toMatchObject(forbidden);
    expect(await bodiesOf(here, room)).toEqual(["hers", ""]);
  });

  test("an erased member's subscription ends, and the report names the rooms left with one member or none", async () => {
    const { here, there } = shared;
    const member = "hal";
    const rooms = { alone: [], direct: ["ann"], group: ["ann", "bob"] };
    for (const [room, others] of Object.entries(rooms)) {
      await here.openRoom({ room });
      for (const one of [member, ...others]) await here.joinRoom({ room, member: one });
    }
    const reading = await follow(there.subscribe({ room: "group", member })).caughtUp();

    expect(await eraseMember(here, { member })).toMatchObject({
      emptiedRooms: ["alone"],
      loneMemberRooms: ["direct"],
    });
    expect(await reading.ended).toMatchObject(NOT_A_MEMBER);
  });
});
