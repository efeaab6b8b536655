import { ChatStoreService } from "@postroom/contracts/chat";
import { describe, expect } from "vitest";
import { startGuarded } from "../access/support.js";
import { range } from "../support/range.js";
import { stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { BACK_ENDS, filledRoom, follow, message } from "./support.js";

const DEVICES_MAX = 3;

async function backlog(stream) {
  const followed = await follow(stream).caughtUp();
  followed.cancel();
  return followed;
}

const seqsFor = async (chat, request) => (await backlog(chat.subscribe(request))).seqs();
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
    const ackIn = (room, n) =>
      (n % 2 ? here : there).ack({ room, member, device: `of ${room}`, deliveredSeq: 1 });
    const reasons = await Promise.all(rooms.map((room, n) => reasonOf(ackIn(room, n))));
    const won = rooms.filter((_, n) => reasons[n] === "done");
    const lost = rooms.filter((_, n) => reasons[n] === "LIMIT_REACHED");
    expect([won.length, lost.length]).toEqual([DEVICES_MAX, rooms.length - DEVICES_MAX]);

    const refusal = await follow(there.subscribeInbox({ member, device: "new" })).ended;
    expect(refusal).toMatchObject({ reason: "LIMIT_REACHED", metadata: { row: "member_devices_max" } });
    for (const room of won) expect(refusal.message).toContain(`of ${room}`);
    expect(await seqsFor(here, { room: lost[0], member })).toEqual([1, 2]);

    const forgotten = { member, device: `of ${won[0]}` };
    await here.forgetDevice(forgotten);
    await there.forgetDevice(forgotten);
    expect(await seqsFor(there, { ...forgotten, room: won[0] })).toEqual([1, 2]);
    expect(await seqsFor(there, { member, device: `of ${won[1]}`, room: won[1] })).toEqual([2]);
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
