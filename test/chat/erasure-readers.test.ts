import { once } from "node:events";
import { describe, expect, test } from "vitest";
import { range } from "../support/range.js";
import { useStore } from "./shared-store.js";
import { BACK_ENDS, exportText, fetchAll, filledRoom, follow, importText, message } from "./support.js";

/** What a subscription was sent, as short strings. */
function story({ frames }) {
  return frames.flatMap((frame) => [
    ...(frame.destroyed ? ["destroyed"] : []),
    ...(frame.trimmedThroughSeq ? [`trimmed ${frame.trimmedThroughSeq}`] : []),
    ...frame.deletedSeqs.map((seq) => `deleted ${seq}`),
    ...frame.messages.map(({ seq, sender, body }) => `${seq} ${sender}:${body}`),
  ]);
}

const landmarkOf = ({ seq, epochMs }) => ({ seq, epochMs });
const wasDestroyed = { reason: "HISTORY_CHANGED", metadata: { destroyed: "true" } };

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { allow_erase: true });

  async function reopen(room, member, bodies) {
    await shared.here.openRoom({ room });
    for (const body of bodies) await shared.here.append(message(room, body));
    await shared.here.joinRoom({ room, member });
  }

  test("no cached frame outlives an erasure, even of a message that was deleted before", async () => {
    const { here, there } = shared;
    const room = "cached";
    const backlog = async () => story(await follow(there.subscribe({ room, member: "new" })).caughtUp());
    await filledRoom(here, room, 2);
    await here.deleteMessage({ room, seq: 1 });
    const live = await follow(there.subscribe({ room, member: "bob" })).caughtUp();

    await here.eraseMessages({ room, seqs: [1] });
    expect(await backlog()).toEqual(["1 :", "2 alice:2"]);
    await here.eraseMessages({ room, seqs: [2] });
    expect(await backlog()).toEqual(["1 :", "2 :"]);
    await expect.poll(() => story(live)).toEqual(["1 alice:", "2 alice:2", "deleted 2"]);
  });

  test("only a reader that is behind a trim is told of it, and its landmark still passes", async () => {
    const { here, there } = shared;
    const room = "behind";
    await filledRoom(here, room, 5);
    const [first] = await fetchAll(there, room);
    await here.joinRoom({ room, member: "bea" });
    await here.deleteMessage({ room, seq: 2 });
    await here.deleteMessage({ room, seq: 5 });
    await here.trimRoom({ room, throughSeq: 3 });

    const from = async (afterSeq) =>
      story(
        await follow(
          there.subscribe({ room, member: "m", afterSeq, landmark: landmarkOf(first) }),
        ).caughtUp(),
      );
    expect(await from(1)).toEqual(["trimmed 3", "4 alice:4", "5 alice:"]);
    expect(await from(3)).toEqual(["deleted 2", "4 alice:4", "5 alice:"]);
    expect(story(await follow(there.subscribeInbox({ member: "bea" })).caughtUp())).toEqual(await from(0));
    expect((await there.listInbox({ member: "bea" })).cursors).toMatchObject([{ unread: 1 }]);
    expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });

  test("a page of history says where it meets a trim, in either direction", async () => {
    const { here, there } = shared;
    const room = "paged";
    await filledRoom(here, room, 6);
    await here.trimRoom({ room, throughSeq: 3 });
    const page = async (request) => {
      const { messages, hasMore, trimmedThroughSeq } = await there.fetch({ room, ...request });
      return [messages.map(({ seq }) => seq), hasMore, trimmedThroughSeq];
    };

    expect(await page({ limit: 2 })).toEqual([[4, 5], true, 3]);
    expect(await page({ afterSeq: 3 })).toEqual([[4, 5, 6], false, 0]);
    expect(await page({ beforeSeq: 3 })).toEqual([[], false, 3]);
    expect(await page({ newestFirst: true, limit: 2 })).toEqual([[6, 5], true, 0]);
    expect(await page({ newestFirst: true, beforeSeq: 5 })).toEqual([[4], false, 3]);
  });

  test("a subscriber that is overtaken by trims misses nothing without being told", async () => {
    const { here, there } = shared;
    const room = "overtaken";
    await here.openRoom({ room });
    const reader = follow(there.subscribe({ room, member: "bob" }));
    await Promise.all(
      range(1, 40).map(async (n) => {
        const { seq } = await here.append(message(room, "x"));
        if (n % 4 === 0) await (n % 8 ? here : there).trimRoom({ room, throughSeq: seq });
      }),
    );
    await here.append(message(room, "last"));
    await expect.poll(() => reader.seqs().at(-1)).toBe(41);

    let at = 0;
    for (const { trimmedThroughSeq, messages } of reader.frames) {
      at = Math.max(at, trimmedThroughSeq);
      for (const { seq } of messages) expect(seq).toBe(++at);
    }
    expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });

  test("subscribers are told of a destroy, and an inbox goes on into the namesake", async () => {
    const { here, there } = shared;
    const [room, member] = ["told", "tess"];
    await reopen(room, member, ["old"]);
    const [single, ...inboxes] = await Promise.all(
      [
        there.subscribe({ room, member, withState: true }),
        there.subscribeInbox({ member }),
        there.subscribeInbox({ member, withState: true }),
      ].map((stream) => follow(stream).caughtUp()),
    );

    await here.destroyRoom({ room });
    await reopen(room, member, ["new", "newer"]);
    expect(await single.ended).toMatchObject({ reason: "ROOM_NOT_FOUND" });
    expect(story(single)).toEqual(["1 alice:old", "destroyed"]);
    for (const inbox of inboxes)
      await expect
        .poll(() => story(inbox))
        .toEqual(["1 alice:old", "destroyed", "2 alice:new", "3 alice:newer"]);
  });

  test("a landmark of a destroyed room fits no namesake, trimmed or not", async () => {
    const { here, there } = shared;
    const [room, member] = ["marked", "mark"];
    await reopen(room, member, ["same"]);
    const landmark = landmarkOf((await fetchAll(there, room))[0]);
    const expectRefused = async () => {
      await expect(there.ack({ room, member, deliveredSeq: 1, landmark })).rejects.toMatchObject(
        wasDestroyed,
      );
      await expect(there.deleteMessage({ room, seq: 1, landmark })).rejects.toMatchObject(wasDestroyed);
      await expect(there.fetch({ room, landmark })).rejects.toMatchObject(wasDestroyed);
      expect(await follow(there.subscribe({ room, member, landmark })).ended).toMatchObject(wasDestroyed);
    };

    await here.destroyRoom({ room });
    await expectRefused();
    await reopen(room, member, ["same", "more"]);
    await expectRefused();
    await here.trimRoom({ room, throughSeq: 2 });
    await expectRefused();

    const inbox = await follow(there.subscribeInbox({ member, landmarks: [{ room, landmark }] })).caughtUp();
    expect(story(inbox)).toEqual(["destroyed", "trimmed 2", "3 alice:more"]);
  });

  test("a landmark of a destroyed room fits no namesake that is imported from an older file", async () => {
    const { here, there } = shared;
    const member = "ivy";
    await reopen("older", member, ["a", "b", "c"]);
    const files = [await exportText(here, "older")];
    await here.trimRoom({ room: "older", throughSeq: 2 });
    files.push(await exportText(here, "older"));
    const { epochMs } = (await fetchAll(here, "older")).at(-1);
    await expect.poll(() => Date.now()).toBeGreaterThan(epochMs);

    for (const [n, file] of files.entries()) {
      const room = `replaced ${n}`;
      await reopen(room, member, ["mine"]);
      const landmark = landmarkOf((await fetchAll(there, room))[0]);
      await here.destroyRoom({ room });
      await importText(here, room, file);
      await expect(here.ack({ room, member, deliveredSeq: 1, landmark })).rejects.toMatchObject(wasDestroyed);
    }
  });

  test("a slow inbox is told of a destroy that comes between its landmark's check and the room's turn", async () => {
    const { here, there } = shared;
    const [room, member] = ["slow z", "sam"];
    await Promise.all(range(1, 60).map((n) => reopen(`slow ${n}`, member, ["x".repeat(200_000)])));
    await reopen(room, member, ["old"]);
    const landmarks = [{ room, landmark: landmarkOf((await fetchAll(there, room))[0]) }];
    const stream = there.subscribeInbox({ member, landmarks });
    await once(stream, "readable");

    await here.destroyRoom({ room });
    await reopen(room, member, ["new"]);
    const { frames } = follow(stream);
    stream.resume();

    const itsStory = () => story({ frames: frames.filter((frame) => frame.room === room) }).slice(-2);
    await expect.poll(itsStory).toEqual(["destroyed", "2 alice:new"]);
    stream.cancel();
  });

  test("an ack that races a destroy never moves a cursor in the namesake", async () => {
    const { here, there } = shared;
    for (const round of range(1, 5)) {
      const room = `raced${round}`;
      await here.openRoom({ room });
      const landmark = landmarkOf(await here.append(message(room, "old")));
      const acks = range(1, 8).map((n) => there.ack({ room, member: `m${n}`, readSeq: 1, landmark }));
      const settled = Promise.allSettled(acks);
      await here.destroyRoom({ room });
      await reopen(room, "m0", ["new"]);
      await settled;
      for (const n of range(1, 8))
        expect((await here.ack({ room, member: `m${n}` })).cursor).toMatchObject({ unread: 1 });
    }
  });
});
