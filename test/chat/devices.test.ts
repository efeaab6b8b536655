import { ChatStoreService } from "@postroom/contracts/chat";
import { describe, expect } from "vitest";
import { startGuarded } from "../access/support.js";
import { PATIENT, startReplica } from "../cluster/support.js";
import { range } from "../support/range.js";
import { stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { BACK_ENDS, filledRoom, follow, message, startChat } from "./support.js";

const DEVICES_MAX = 3;

async function backlog(stream) {
  const followed = await follow(stream).caughtUp();
  followed.cancel();
  return followed;
}

const seqsFor = async (chat, request) => (await backlog(chat.subscribe(request))).seqs();
const namesOf = async (chat, member) => (await chat.listDevices({ member })).devices.map(({ name }) => name);
function nextMillisecond() {
  const nowMs = Date.now();
  return expect.poll(() => Date.now(), { interval: 1 }).toBeGreaterThan(nowMs);
}
const reasonOf = (call) =>
  call.then(
    () => "done",
    (error) => error.reason,
  );

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { member_devices_max: DEVICES_MAX });

  test("a phone that drains the inbox leaves it whole for the laptop, and both share the read mark", async () => {
    const { here, there } = shared;
    const member = "ann";
    for (const room of ["a1", "a2"]) {
      await filledRoom(here, room, 3);
      await here.joinRoom({ room, member });
      await here.ack({ room, member, device: "phone", deliveredSeq: 3, readSeq: 2 });
    }
    await here.deleteMessage({ room: "a1", seq: 1 });

    const phone = await backlog(there.subscribeInbox({ member, device: "phone" }));
    expect([phone.seqs(), phone.deletedSeqs()]).toEqual([[], [1]]);
    const laptop = await backlog(there.subscribeInbox({ member, device: "laptop" }));
    expect([laptop.seqs("a1"), laptop.seqs("a2")]).toEqual([range(1, 3), range(1, 3)]);

    expect(await there.ack({ room: "a2", member, device: "laptop", deliveredSeq: 1 })).toMatchObject({
      advanced: true,
      cursor: { deliveredSeq: 1, readSeq: 2 },
    });
    expect(await seqsFor(here, { room: "a2", member, device: "laptop" })).toEqual([2, 3]);
    expect((await here.listMembers({ room: "a2" })).cursors).toMatchObject([{ deliveredSeq: 3, readSeq: 2 }]);
  });

  test("a new device starts where the membership did", async () => {
    const { here, there } = shared;
    const bea = { room: "b", member: "bea" };
    await filledRoom(here, "b", 2);
    await here.joinRoom({ ...bea, fromNow: true });
    await here.append(message("b", "3"));
    await here.ack({ ...bea, device: "phone", readSeq: 3 });
    expect(await seqsFor(there, { ...bea, device: "laptop" })).toEqual([3]);

    await here.leaveRoom(bea);
    await here.append(message("b", "4"));
    await here.joinRoom({ ...bea, fromNow: true });
    for (const device of ["phone", "laptop"]) expect(await seqsFor(there, { ...bea, device })).toEqual([]);
  });

  test("racing devices in different rooms share one cap, and forgetting one frees its place everywhere", async () => {
    const { here, there } = shared;
    const member = "cy";
    const rooms = range(1, 8).map((n) => `c${n}`);
    await Promise.all(rooms.map((room) => filledRoom(here, room, 2)));
    await Promise.all(
      rooms.map((room, n) => (n % 2 ? here : there).ack({ room, member, device: room, deliveredSeq: 1 })),
    );
    const [first, ...others] = await namesOf(there, member);
    expect(others).toHaveLength(DEVICES_MAX - 1);

    const forgotten = { member, device: first };
    await here.forgetDevice(forgotten);
    await there.forgetDevice(forgotten);
    expect(await namesOf(there, member)).toEqual(others);
    expect(await seqsFor(there, { ...forgotten, room: first })).toEqual([1, 2]);
    expect(await seqsFor(there, { member, device: others[0], room: others[0] })).toEqual([2]);
  });

  test("one device too many replaces the one that was unused for longest, and one that is subscribed is in use", async () => {
    const { here, there } = shared;
    const eve = { room: "e", member: "eve" };
    const startedMs = Date.now();
    await filledRoom(here, "e", 2);
    await follow(here.subscribe({ ...eve, device: "desk" })).caughtUp();
    for (const device of ["phone", "tablet", "phone", "watch"]) {
      await here.ack({ ...eve, device, deliveredSeq: 1 });
      await nextMillisecond();
    }
    const { devices } = await there.listDevices(eve);
    expect(devices.map(({ name }) => name)).toEqual(["desk", "phone", "watch"]);
    for (const { lastUsedMs } of devices) expect(lastUsedMs).toBeGreaterThanOrEqual(startedMs);
    expect(await seqsFor(there, { ...eve, device: "phone" })).toEqual([2]);
    expect(await seqsFor(there, { ...eve, device: "tablet" })).toEqual([1, 2]);
  });

  test("a device that loses its place while it is subscribed goes on, and its next ack gives it one", async () => {
    const { here, there } = shared;
    const fay = { room: "f", member: "fay" };
    await here.openRoom({ room: "f", members: ["fay"] });
    const inboxes = [];
    for (const device of ["1", "2", "3", "4"])
      inboxes.push(await follow(there.subscribeInbox({ member: "fay", device })).caughtUp());
    expect(await namesOf(here, "fay")).toEqual(["2", "3", "4"]);
    await here.append(message("f", "1"));
    await expect.poll(() => inboxes[0].seqs()).toEqual([1]);
    await here.ack({ ...fay, device: "1", deliveredSeq: 1 });
    expect(await seqsFor(there, { ...fay, device: "1" })).toEqual([]);
  });

  test("from_read starts after the read mark, or an earlier landmark, where the device has no mark", async () => {
    const { here, there } = shared;
    const member = "gus";
    for (const room of ["g1", "g2", "g3"]) {
      await filledRoom(here, room, 4);
      await here.joinRoom({ room, member });
      await here.ack({ room, member, device: "phone", deliveredSeq: 4, readSeq: 3 });
    }
    await here.ack({ room: "g2", member, device: "laptop", deliveredSeq: 1 });
    const [, { seq, epochMs }] = (await here.fetch({ room: "g3" })).messages;
    const landmarks = [{ room: "g3", landmark: { seq, epochMs } }];
    const inbox = await backlog(
      there.subscribeInbox({ member, device: "laptop", fromRead: true, landmarks }),
    );
    expect(["g1", "g2", "g3"].map(inbox.seqs)).toEqual([[4], [2, 3, 4], [3, 4]]);
  });

  test("every replica replaces an idle device before one that is subscribed or has acked since", async () => {
    const { here, there } = shared;
    const hal = { room: "h", member: "hal" };
    const usedMs = async (device) =>
      (await there.listDevices(hal)).devices.find(({ name }) => name === device).lastUsedMs;
    const storedUse = async (device, call) => {
      await nextMillisecond();
      const startedMs = Date.now();
      await call({ ...hal, device, deliveredSeq: 1 });
      await expect.poll(() => usedMs(device)).toBeGreaterThanOrEqual(startedMs);
    };
    await filledRoom(here, "h", 1);
    const desk = await follow(here.subscribe({ ...hal, device: "desk" })).caughtUp();
    await storedUse("desk", () => {});
    for (const device of ["phone", "idle"]) await storedUse(device, there.ack);
    await storedUse("phone", here.ack);
    await storedUse("new", there.ack);
    expect(await namesOf(there, "hal")).toEqual(["desk", "new", "phone"]);

    desk.cancel();
    await expect.poll(async () => Date.now() - (await usedMs("desk"))).toBeGreaterThan(30);
  });

  test("a call that is refused takes no place", async () => {
    const { here } = shared;
    const dee = { room: "d", member: "dee" };
    await filledRoom(here, "d", 1);
    const refused = [
      await reasonOf(here.ack({ ...dee, device: "1", deliveredSeq: 2 })),
      await reasonOf(here.ack({ ...dee, device: "2", room: "absent" })),
      (await follow(here.subscribe({ ...dee, device: "3", afterSeq: 2 })).ended).reason,
      await reasonOf(here.ack({ ...dee, device: "line\nbreak" })),
      await reasonOf(here.forgetDevice({ member: "dee" })),
    ];
    expect(refused).toEqual([
      "SEQ_OUT_OF_RANGE",
      "ROOM_NOT_FOUND",
      "SEQ_OUT_OF_RANGE",
      "INVALID_FIELD",
      "INVALID_FIELD",
    ]);
    for (const device of ["*", "a.>", "__proto__"])
      expect(await here.ack({ ...dee, device, deliveredSeq: 1 })).toMatchObject({ advanced: true });
  });
});

test("a token forgets a device only in the rooms that it covers", async ({ scope }) => {
  const grants = { all: ["write"], ours: ["write", "ours-"], theirs: ["write", "theirs-"] };
  const { address, tokens } = await startGuarded(scope, "chat-store", grants);
  const [all, ours, theirs] = Object.values(tokens).map((token) =>
    stockClient(scope, ChatStoreService, address, { token }),
  );
  const phone = { member: "bob", device: "phone" };
  for (const room of ["ours-1", "theirs-1"]) {
    await filledRoom(all, room, 2);
    await all.ack({ ...phone, room, deliveredSeq: 1 });
  }

  await ours.forgetDevice(phone);

  expect(await seqsFor(all, { ...phone, room: "ours-1" })).toEqual([1, 2]);
  expect(await seqsFor(theirs, { ...phone, room: "theirs-1" })).toEqual([2]);
});

test("a token lists and replaces devices only in the rooms that it covers", async ({ scope }) => {
  const grants = { all: ["write"], ours: ["write", "ours-"], theirs: ["write", "theirs-"] };
  const { address, tokens } = await startGuarded(scope, "chat-store", grants, { member_devices_max: 1 });
  const [all, ours, theirs] = Object.values(tokens).map((token) =>
    stockClient(scope, ChatStoreService, address, { token }),
  );
  const lists = () => Promise.all([all, ours, theirs].map((chat) => namesOf(chat, "bob")));
  for (const room of ["ours-1", "theirs-1"]) {
    await filledRoom(all, room, 2);
    await all.ack({ room, member: "bob", device: "phone", deliveredSeq: 1 });
  }

  await ours.ack({ room: "ours-1", member: "bob", device: "laptop", deliveredSeq: 2 });
  expect(await lists()).toEqual([["laptop", "phone"], ["laptop"], ["phone"]]);
  expect(await seqsFor(theirs, { room: "theirs-1", member: "bob", device: "phone" })).toEqual([2]);

  await backlog(all.subscribeInbox({ member: "bob", device: "watch" }));
  expect(await lists()).toEqual([["watch"], ["watch"], ["watch"]]);
});

test("no device is replaced by a leaver's ack, or by a call that a limit refuses", async ({ scope }) => {
  const { chat } = await startChat(scope, "embedded", {
    member_devices_max: 1,
    room_members_max: 1,
    followed_rooms_max: 1,
  });
  const member = "bob";
  for (const room of ["a", "b", "left", "full"]) await filledRoom(chat, room, 1);
  for (const room of ["a", "b", "left"]) await chat.joinRoom({ room, member });
  await chat.leaveRoom({ room: "left", member });
  await chat.ack({ room: "full", member: "guest", deliveredSeq: 1 });
  await chat.ack({ room: "a", member, device: "phone", deliveredSeq: 1 });
  expect([
    await reasonOf(chat.ack({ room: "left", member, device: "1", deliveredSeq: 1 })),
    await reasonOf(chat.ack({ room: "full", member, device: "2", deliveredSeq: 1 })),
    (await follow(chat.subscribeInbox({ member, device: "3" })).ended).reason,
  ]).toEqual(["done", "LIMIT_REACHED", "LIMIT_REACHED"]);
  expect(await namesOf(chat, member)).toEqual(["phone"]);
});

test("an ack stores its device's last use only once the stored one is old", async ({ scope }) => {
  const { chat, database } = await startChat(scope, "postgres", PATIENT);
  const eager = await startReplica(scope, database.url, { ...PATIENT, device_use_interval_ms: 1 });
  const usedMs = async (client) => (await client.listDevices({ member: "bob" })).devices[0].lastUsedMs;
  const ack = (client, deliveredSeq) =>
    client.ack({ room: "a", member: "bob", device: "phone", deliveredSeq });
  await filledRoom(chat, "a", 3);
  await ack(chat, 1);
  const firstMs = await usedMs(eager.chat);
  await nextMillisecond();
  await ack(chat, 2);
  const secondMs = await usedMs(chat);
  expect([await usedMs(eager.chat), secondMs > firstMs]).toEqual([firstMs, true]);
  await nextMillisecond();
  await ack(eager.chat, 3);
  await expect.poll(() => usedMs(chat)).toBeGreaterThan(secondMs);
});
