import { describe, expect } from "vitest";
import { Random } from "../cluster/fault/random.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { spoilEntries } from "./spoil.js";
import { appendAll, BACK_ENDS, eraseMember, exportText, importText, message, startChat } from "./support.js";

/** With polls this rare, a replica hears of the other's commits only if a call makes it catch up. */
const ROWS = { allow_erase: true, badge_max: 6, badge_members_max: 4, postgres_poll_ms: 60_000 };
const EXPECTED_REFUSALS = [
  "INVALID_FIELD",
  "NOT_A_MEMBER",
  "SEQ_OUT_OF_RANGE",
  "ROOM_NOT_FOUND",
  "ROOM_EXISTS",
];

async function badgeByInbox(chat, member) {
  const { cursors } = await chat.listInbox({ member, pageSize: 1000 });
  const counts = cursors.map(({ muted, badge, mentionCount }) => (muted ? mentionCount : badge));
  return {
    member,
    badge: counts.reduce((sum, count) => sum + count, 0),
    rooms: counts.filter(Boolean).length,
  };
}

/** Makes one call, of any kind that can change a badge. It may well be refused. */
async function randomCall(random, chat, room, members) {
  const member = random.pick(members);
  const found = await chat.getRoom({ room }).catch(() => undefined);
  if (!found) return chat.openRoom({ room, members: members.filter(() => random.below(3) > 0) });
  const seq = Math.max(1, found.room.headSeq - random.below(4));
  const append = (more) => () => {
    const mentions = members.filter(() => random.below(3) === 0);
    return chat.append(message(room, "x", { mentions, ...more }));
  };
  const common = [
    append({}),
    append({ sender: member }),
    append({ silent: true }),
    append({ replacesSeq: seq }),
    () => chat.ack({ room, member, readSeq: seq }),
    () => chat.updateMember({ room, member, muted: random.below(2) === 0 }),
    () => chat.joinRoom({ room, member, fromNow: random.below(2) === 0 }),
  ];
  const rare = [
    () => chat.leaveRoom({ room, member }),
    () => chat.deleteMessage({ room, seq }),
    () => chat.eraseMessages({ room, seqs: [seq] }),
    () => chat.trimRoom({ room, throughSeq: seq }),
    () => chat.destroyRoom({ room }),
    () => eraseMember(chat, { member }),
    async () => importText(chat, `${room}-copy-${seq}`, await exportText(chat, room)),
  ];
  return random.pick(random.below(4) > 0 ? common : rare)();
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, ROWS);
  const countsOf = async (room, member) => {
    const { cursors } = await shared.there.listMembers({ room });
    const { badge, mentionCount } = cursors.find((cursor) => cursor.member === member);
    return [badge, mentionCount];
  };

  test("a message and its edits count once, whichever of them mention the member", async () => {
    const { here } = shared;
    const [room, member] = ["once", "bob"];
    const mentions = [member];
    await here.openRoom({ room, members: [member] });
    const countsAfter = (more) => here.append(message(room, "x", more)).then(() => countsOf(room, member));

    expect(await countsAfter({})).toEqual([1, 0]);
    expect(await countsAfter({ silent: true })).toEqual([1, 0]);
    expect(await countsAfter({ silent: true, mentions })).toEqual([2, 1]);
    expect(await countsAfter({ mentions })).toEqual([3, 2]);
    expect(await countsAfter({ sender: member, mentions })).toEqual([3, 2]);
    for (const replacesSeq of [3, 4]) expect(await countsAfter({ replacesSeq, mentions })).toEqual([3, 2]);
    for (const _ of [1, 2]) expect(await countsAfter({ replacesSeq: 1, mentions })).toEqual([3, 3]);
    expect(await countsAfter({ replacesSeq: 2, mentions })).toEqual([4, 4]);

    await here.deleteMessage({ room, seq: 3 });
    expect(await countsOf(room, member)).toEqual([3, 3]);
    await here.ack({ room, member, readSeq: 10 });
    expect(await countsOf(room, member)).toEqual([0, 0]);
    for (const _ of [1, 2]) expect(await countsAfter({ replacesSeq: 1, mentions })).toEqual([1, 1]);
  });

  test("edits of hidden messages never count, however many, and both counts stop at badge_max", async () => {
    const { here } = shared;
    const [room, member] = ["hidden", "late"];
    const mentioning = (count, more) =>
      appendAll(
        here,
        range(1, count).map(() => message(room, "x", { mentions: [member], ...more })),
      );
    await here.openRoom({ room });
    await mentioning(2);
    await here.joinRoom({ room, member, fromNow: true });
    for (const replacesSeq of [1, 2]) await mentioning(520, { replacesSeq });
    expect(await countsOf(room, member)).toEqual([0, 0]);

    await mentioning(4, { silent: true });
    await mentioning(4, { mentions: [] });
    expect(await countsOf(room, member)).toEqual([6, 4]);
    await mentioning(4);
    expect(await countsOf(room, member)).toEqual([6, 6]);
  });

  test("an icon counts only the mentions of a muted room, and members come in the order asked", async () => {
    const { here, there } = shared;
    for (const room of ["icon-loud", "icon-muted", "icon-quiet"]) {
      await here.openRoom({ room, members: ["ida", "ivo"] });
      await here.append(message(room, "1"));
      await here.append(message(room, "2", { mentions: room === "icon-quiet" ? [] : ["ida"] }));
      if (room !== "icon-loud") await here.updateMember({ room, member: "ida", muted: true });
    }
    const ivo = { member: "ivo", badge: 6, rooms: 3 };
    expect((await there.getBadges({ members: ["ivo", "nobody", "ida", "ivo"] })).badges).toEqual([
      ivo,
      { member: "nobody", badge: 0, rooms: 0 },
      { member: "ida", badge: 3, rooms: 2 },
      ivo,
    ]);
    expect(await there.getBadges({})).toEqual({ badges: [] });
    await expect(there.getBadges({ members: ["ida", ""] })).rejects.toMatchObject({
      reason: "INVALID_FIELD",
      metadata: { field: "members" },
    });
    await expect(there.getBadges({ members: Array(5).fill("ida") })).rejects.toMatchObject({
      reason: "LIMIT_REACHED",
      metadata: { row: "badge_members_max" },
    });
  });

  test("a badge has every message that was acknowledged before the call, while others are sent", async () => {
    const { here, there } = shared;
    const members = ["racer"];
    let acknowledged = 0;
    await Promise.all(
      range(1, 8).map(async (n) => {
        const [room, writer, reader] = n % 2 ? [`race-${n}`, here, there] : [`race-${n}`, there, here];
        await writer.openRoom({ room, members });
        for (const _ of range(1, 5)) {
          await writer.append(message(room, "x"));
          const least = ++acknowledged;
          expect((await reader.getBadges({ members })).badges[0].badge).toBeGreaterThanOrEqual(least);
        }
      }),
    );
    for (const chat of [here, there])
      expect((await chat.getBadges({ members })).badges).toMatchObject([{ badge: 40, rooms: 8 }]);
  });

  test("after any calls on any replica, a badge is the sum over the member's inbox", async () => {
    const seed = process.env.BADGES_SEED ?? "1";
    const random = new Random(seed, "badges");
    const replicas = [shared.here, shared.there];
    const members = ["m1", "m2", "m3"];
    const rooms = range(1, 5).map((n) => `random-${n}`);
    for (const step of range(1, 100)) {
      const calls = random.below(8) > 0 ? 1 : 6;
      for (const _ of range(1, calls)) {
        await randomCall(random, random.pick(replicas), random.pick(rooms), members).catch((error) =>
          expect(EXPECTED_REFUSALS, error.message).toContain(error.reason),
        );
      }
      const asked = members.filter(() => random.below(4) > 0);
      const { badges } = await random.pick(replicas).getBadges({ members: asked });
      const expected = await Promise.all(asked.map((member) => badgeByInbox(shared.here, member)));
      expect(badges, `step ${step} of seed ${seed}`).toEqual(expected);
    }
  });
});

test("a damaged room is left out of a badge and of the unread conversations", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  for (const room of ["bad-counters", "bad-cursor", "good"]) {
    await chat.openRoom({ room, members: ["bob"] });
    await chat.append(message(room, "x"));
  }
  await service.child.kill("SIGTERM");
  await spoilEntries(service, "bad-counters", "h");
  await spoilEntries(service, "bad-cursor", "c");
  await service.start();

  expect((await chat.getBadges({ members: ["bob"] })).badges).toMatchObject([{ badge: 1, rooms: 1 }]);
  const { conversations } = await chat.listConversations({ member: "bob", unreadOnly: true });
  expect(conversations).toMatchObject([{ room: { name: "good" } }]);
});
