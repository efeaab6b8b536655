import fc from "fast-check";
import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { BACK_ENDS, filledRoom, follow, message } from "./support.js";

/** A subscription with state, and what a screen would show of it. */
async function watch(stream) {
  const followed = await follow(stream).caughtUp();
  const cursors = () => followed.frames.flatMap((frame) => frame.cursors);
  const marksOf = ({ member, deliveredSeq, readSeq, joined }) => [member, { deliveredSeq, readSeq, joined }];
  return {
    ...followed,
    cursors,
    marks: (room) =>
      Object.fromEntries(
        cursors()
          .filter((cursor) => cursor.room === room)
          .map(marksOf),
      ),
    room: (name) => followed.frames.findLast(({ roomState }) => roomState?.name === name)?.roomState,
  };
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { state_interval_ms: 20, allow_erase: true });

  test("a subscriber gets the room and its cursors, and then receipts, joins, leaves and the closing", async () => {
    const { here, there } = shared;
    const room = "a";
    await filledRoom(here, room, 2);
    await here.joinRoom({ room, member: "ann" });
    const screen = await watch(there.subscribe({ room, member: "bob", withState: true }));
    const plain = await watch(there.subscribe({ room, member: "bob" }));
    expect(screen.room(room)).toMatchObject({ closed: false, headSeq: 2 });
    expect(screen.marks(room)).toEqual({ ann: { deliveredSeq: 0, readSeq: 0, joined: true } });

    // A new device's first receipt can take two commits, so the phone gets its place beforehand.
    await here.ack({ room, member: "ann", device: "phone" });
    await here.ack({ room, member: "ann", device: "phone", readSeq: 2 });
    await expect.poll(() => screen.marks(room).ann.readSeq).toBe(2);
    await here.joinRoom({ room, member: "cy" });
    await expect.poll(() => screen.marks(room).cy?.joined).toBe(true);
    await here.leaveRoom({ room, member: "ann" });
    await expect.poll(() => screen.marks(room).ann.joined).toBe(false);
    await here.closeRoom({ room });
    await expect.poll(() => screen.room(room).closed).toBe(true);
    await here.reopenRoom({ room });
    await here.append(message(room, "3"));

    await expect.poll(() => [screen.seqs(), plain.seqs()]).toEqual([range(1, 3), range(1, 3)]);
    expect(screen.cursors().map(({ member }) => member)).toEqual(["ann", "ann", "cy", "ann"]);
    expect([plain.cursors(), plain.room(room)]).toEqual([[], undefined]);
  });

  test("an inbox gets the state of a room that it joins, of one that was at rest, and its own leave", async () => {
    const { here, there } = shared;
    const member = "bea";
    for (const room of ["b1", "b2"]) await filledRoom(here, room, 1);
    for (const name of [member, "ann"]) await here.joinRoom({ room: "b1", member: name });
    const screen = await watch(there.subscribeInbox({ member, withState: true }));

    await here.ack({ room: "b2", member: "ann", readSeq: 1 });
    await here.joinRoom({ room: "b2", member });
    await expect.poll(() => screen.marks("b2")).toMatchObject({ ann: { readSeq: 1 }, bea: { joined: true } });
    expect(screen.room("b2")).toMatchObject({ headSeq: 1 });
    await here.ack({ room: "b1", member: "ann", readSeq: 1 });
    await expect.poll(() => screen.marks("b1").ann.readSeq).toBe(1);
    await here.leaveRoom({ room: "b2", member });
    await expect.poll(() => screen.marks("b2").bea.joined).toBe(false);

    await here.joinRoom({ room: "b2", member: "cy" });
    await here.append(message("b1", "2"));
    await expect.poll(() => screen.seqs("b1")).toEqual([1, 2]);
    expect(screen.marks("b2").cy).toBeUndefined();
  });

  test("a mute shows only to its member and the service, and metadata to all", async () => {
    const { here, there } = shared;
    const room = "mute";
    await here.openRoom({ room, members: ["early", "mia", "ned"] });
    await here.updateMember({ room, member: "early", muted: true });
    const [own, other, service] = await Promise.all([
      watch(there.subscribeInbox({ member: "mia", withState: true })),
      watch(there.subscribe({ room, member: "ned", withState: true })),
      watch(there.subscribe({ room, asService: true, withState: true })),
    ]);
    const seen = (screen) =>
      screen.cursors().map(({ member, muted, metadata }) => `${member} ${muted} ${metadata}`.trim());

    await here.updateMember({ room, member: "mia", muted: true });
    await expect.poll(() => [seen(own).at(-1), seen(service).at(-1)]).toEqual(["mia true", "mia true"]);
    await here.updateMember({ room, member: "mia", metadata: Buffer.from("host") });

    const listed = ["early false", "mia false", "ned false"];
    await expect.poll(() => seen(other)).toEqual([...listed, "mia false host"]);
    await expect.poll(() => seen(own)).toEqual([...listed, "mia true", "mia true host"]);
    expect(seen(service)[0]).toBe("early true");
  });

  test("cursors with large metadata all come, in frames of a bounded size", async () => {
    const { here, there } = shared;
    const [room, members] = ["roles", range(10, 49).map((n) => `role ${n}`)];
    await here.openRoom({ room, members });
    const live = await watch(there.subscribe({ room, asService: true, withState: true }));
    await Promise.all(
      members.map((member) => here.updateMember({ room, member, metadata: Buffer.alloc(1024) })),
    );
    const late = await watch(there.subscribe({ room, asService: true, withState: true }));
    for (const screen of [live, late]) {
      const withRole = (cursors) =>
        cursors.filter(({ metadata }) => metadata.length > 0).map(({ member }) => member);
      await expect.poll(() => new Set(withRole(screen.cursors()))).toEqual(new Set(members));
      expect(Math.max(...screen.frames.map(({ cursors }) => withRole(cursors).length))).toBeLessThan(16);
    }
  });

  test("a deletion lowers the subscriber's mention count, and a new retention sends the room", async () => {
    const { here, there } = shared;
    const [room, member] = ["mentioned", "ola"];
    await here.openRoom({ room, members: [member] });
    await here.append(message(room, "look", { silent: true, mentions: [member] }));
    const screen = await watch(there.subscribeInbox({ member, withState: true }));
    expect(screen.cursors()).toMatchObject([{ badge: 1, mentionCount: 1 }]);
    await here.deleteMessage({ room, seq: 1 });
    await expect.poll(() => screen.cursors().at(-1)).toMatchObject({ badge: 0, mentionCount: 0 });
    await here.updateRoom({ room, retentionMs: 86_400_000 });
    await expect.poll(() => screen.room(room).retentionMs).toBe(86_400_000);
  });

  test("the subscriber's badge follows a delete, an erasure and a trim", async () => {
    const { here, there } = shared;
    const [room, member] = ["badge", "cal"];
    await filledRoom(here, room, 4);
    await here.joinRoom({ room, member });
    const screen = await watch(there.subscribeInbox({ member, withState: true }));
    const badge = () => screen.cursors().at(-1).badge;
    expect(badge()).toBe(4);

    await here.deleteMessage({ room, seq: 4 });
    await expect.poll(badge).toBe(3);
    await here.eraseMessages({ room, seqs: [3] });
    await expect.poll(badge).toBe(2);
    await here.trimRoom({ room, throughSeq: 1 });
    await expect.poll(badge).toBe(1);
  });

  test.for([
    ["short names", 600, 1],
    ["names too long to be named in the news", 200, 250],
  ])("a burst of receipts with %s comes in few frames", async ([room, count, nameLength]) => {
    const { here, there } = shared;
    await filledRoom(here, room, 1);
    const screen = await watch(there.subscribe({ room, member: "bob", withState: true }));
    const members = range(1, count).map((n) => `${n}`.padEnd(nameLength, "."));

    await Promise.all(members.map((member) => here.ack({ room, member, readSeq: 1 })));

    await expect.poll(() => Object.keys(screen.marks(room)).length).toBe(count);
    expect(screen.frames.length).toBeLessThan(count / 2);
  });

  test("under racing writes, no mark is seen to move back, and every screen ends at the stored state", async () => {
    const { here, there } = shared;
    const [room, members] = ["d", range(1, 12).map((n) => `d${n}`)];
    await filledRoom(here, room, 50);
    await filledRoom(here, "d-other", 1);
    for (const name of [room, "d-other"]) await here.joinRoom({ room: name, member: "dee" });
    const step = fc.record({
      rpc: fc.constantFrom("ack", "ack", "ack", "joinRoom", "leaveRoom", "append"),
      member: fc.constantFrom(...members),
      readSeq: fc.nat(50),
    });
    const screens = [];
    const scripts = fc.sample(fc.array(step, { minLength: 30, maxLength: 30 }), { seed: 1, numRuns: 6 });
    const play = async (script, n) => {
      const chat = n % 2 ? here : there;
      for (const [index, { rpc, ...fields }] of script.entries()) {
        await chat[rpc](rpc === "append" ? message(room, "x") : { room, ...fields });
        if (index !== 4 * n) continue;
        const request = { room, member: "dee", withState: true };
        screens.push(await watch(n % 3 ? chat.subscribe(request) : chat.subscribeInbox(request)));
      }
    };
    await Promise.all(scripts.map(play));

    const stored = (await watch(here.subscribe({ room, member: "dee", withState: true }))).marks(room);
    for (const member of members)
      expect(stored[member].readSeq).toBe((await here.ack({ room, member })).cursor.readSeq);
    for (const screen of screens) {
      await expect.poll(() => screen.marks(room)).toEqual(stored);
      for (const member of members) {
        const seen = screen.cursors().flatMap((cursor) => (cursor.member === member ? [cursor.readSeq] : []));
        expect(seen).toEqual(seen.toSorted((a, b) => a - b));
      }
    }
  });
});
