import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { spoilEntries } from "./spoil.js";
import { appendAll, BACK_ENDS, filledRoom, follow, message, startChat } from "./support.js";

const EVERY_BYTE = Buffer.from(range(0, 255));

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("a deleted edit, reply or reaction says whose it was, unless that is hidden from the reader", async ({
    scope,
  }) => {
    const { chat } = await startChat(scope, store, { allow_erase: true });
    const room = "r";
    await filledRoom(chat, room, 2);
    await chat.joinRoom({ room, member: "early" });
    await chat.joinRoom({ room, member: "late", fromNow: true });
    const links = [{ replacesSeq: 1 }, { parentSeq: 2 }, { reactsToSeq: 2 }, { reactsToSeq: 4 }];
    for (const link of links) await chat.append(message(room, "x", link));
    const streams = [
      chat.subscribeInbox({ member: "late" }),
      chat.subscribe({ room, member: "early" }),
      chat.subscribeInbox({ member: "early" }),
      chat.consume({ group: "index" }),
    ];
    const [late, ...others] = await Promise.all(streams.map((stream) => follow(stream).caughtUp()));
    expect(late.messages().map(({ deleted, reactsToSeq }) => [deleted, reactsToSeq])).toEqual([
      [true, 0],
      [false, 0],
      [true, 0],
      [false, 4],
    ]);

    for (const seq of [1, 5, 6]) await chat.deleteMessage({ room, seq });
    await chat.eraseMessages({ room, seqs: [4] });

    const deletionsOf = ({ frames }) =>
      frames.flatMap(({ deletions }) => deletions).sort((a, b) => a.seq - b.seq);
    const all = links.map((link, at) => ({
      seq: at + 3,
      replacesSeq: 0,
      parentSeq: 0,
      reactsToSeq: 0,
      ...link,
    }));
    for (const reader of others) await expect.poll(() => deletionsOf(reader)).toEqual(all);
    await expect.poll(() => deletionsOf(late)).toEqual([all[1], all[3]]);
    expect(late.deletedSeqs()).toEqual([6, 4]);
  });

  test("an offline member gets the same bytes in order after a crash, and nothing twice after acking", async ({
    scope,
  }) => {
    const { service, chat } = await startChat(scope, store);
    const bodies = [
      EVERY_BYTE,
      Buffer.alloc(0),
      Buffer.from("\r\n\t|\0"),
      Buffer.alloc(1024 * 1024, EVERY_BYTE),
    ];
    await chat.openRoom({ room: "r" });
    for (const body of bodies) await chat.append(message("r", body));
    await chat.closeRoom({ room: "r" });
    await service.restart("SIGKILL");

    const first = await follow(chat.subscribe({ room: "r", member: "bob" })).caughtUp();
    expect(first.messages().map(({ body }) => body.toString("hex"))).toEqual(
      bodies.map((body) => body.toString("hex")),
    );
    expect(first.frames.at(-1)).toMatchObject({
      room: "r",
      messages: [],
      deletedSeqs: [],
      caughtUp: true,
      cursors: [],
      trimmedThroughSeq: 0,
      destroyed: false,
    });
    const unacked = await follow(chat.subscribe({ room: "r", member: "bob" })).caughtUp();
    expect(unacked.seqs()).toEqual([1, 2, 3, 4]);

    await chat.ack({ room: "r", member: "bob", deliveredSeq: 4 });
    expect((await follow(chat.subscribe({ room: "r", member: "bob" })).caughtUp()).frames).toHaveLength(1);
    expect(
      (await follow(chat.subscribe({ room: "r", member: "bob", afterSeq: 0 })).caughtUp()).seqs(),
    ).toEqual([1, 2, 3, 4]);
  });

  test("one append that lands as the backlog ends arrives with nothing to shake it loose", async ({
    scope,
  }) => {
    const { chat } = await startChat(scope, store);
    for (const round of range(1, 40)) {
      const room = `r${round}`;
      await filledRoom(chat, room, round % 4);
      const appended = round % 2 ? chat.append(message(room, "last")) : undefined;
      const bob = follow(chat.subscribe({ room, member: "bob" }));
      const { seq } = await (appended ?? chat.append(message(room, "last")));
      await expect.poll(bob.seqs, { interval: 2 }).toEqual(range(1, seq));
      bob.cancel();
    }
  });

  test("acks and appends during a long replay leave exactly 1 to N, and one caught_up", async ({ scope }) => {
    const { chat } = await startChat(scope, store, { page_size_max: 10, journal_bytes_max: 20_000 });
    await filledRoom(chat, "r", 3000);
    const bob = follow(chat.subscribe({ room: "r", member: "bob" }));
    await expect.poll(() => bob.frames.length, { interval: 1 }).toBeGreaterThan(0);
    for (const n of range(1, 60)) {
      await Promise.all([
        chat.append(message("r", "live")),
        chat.ack({ room: "r", member: "bob", deliveredSeq: n * 50 }),
      ]);
    }
    await expect.poll(bob.seqs).toEqual(range(1, 3060));
    expect(bob.frames.filter(({ caughtUp }) => caughtUp)).toHaveLength(1);
  });

  test("a late ack from an old connection does not move the cursor back", async ({ scope }) => {
    const { chat, connect } = await startChat(scope, store);
    await filledRoom(chat, "r", 10);
    await connect().ack({ room: "r", member: "bob", readSeq: 8 });
    expect(await chat.ack({ room: "r", member: "bob", deliveredSeq: 3, readSeq: 2 })).toMatchObject({
      advanced: false,
      cursor: {
        room: "r",
        member: "bob",
        deliveredSeq: 8,
        readSeq: 8,
        unread: 2,
        badge: expect.any(Number),
        joined: false,
        mentionCount: 0,
        metadata: Buffer.alloc(0),
        muted: false,
      },
    });
  });

  test("a member who was away is told of a deletion, before any later message", async ({ scope }) => {
    const { service, chat } = await startChat(scope, store);
    await filledRoom(chat, "r", 10);
    await chat.joinRoom({ room: "r", member: "bob" });
    await chat.ack({ room: "r", member: "bob", deliveredSeq: 10 });
    await chat.leaveRoom({ room: "r", member: "bob" });
    await chat.deleteMessage({ room: "r", seq: 3 });
    await chat.append(message("r", "later"));
    await service.restart("SIGTERM");
    await chat.joinRoom({ room: "r", member: "bob" });

    const bob = await follow(chat.subscribe({ room: "r", member: "bob" })).caughtUp();
    expect(bob.frames).toMatchObject([{ deletedSeqs: [3] }, { messages: [{ seq: 11 }] }, { caughtUp: true }]);
    await chat.deleteMessage({ room: "r", seq: 11 });
    await expect.poll(bob.deletedSeqs).toEqual([3, 11]);
  });

  test("an inbox takes rooms in turn, says caught_up once, and follows joins and leaves", async ({
    scope,
  }) => {
    const { chat } = await startChat(scope, store, { page_size_max: 10 });
    await Promise.all([
      filledRoom(chat, "long", 200),
      filledRoom(chat, "short", 2),
      filledRoom(chat, "new", 3),
    ]);
    for (const room of ["long", "short"]) await chat.joinRoom({ room, member: "bob" });

    const inbox = await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
    expect(inbox.frames.slice(0, 3).map(({ room }) => room)).toEqual(["long", "short", "long"]);
    expect(inbox.seqs("long")).toEqual(range(1, 200));

    await chat.leaveRoom({ room: "short", member: "bob" });
    await chat.append(message("short", "while away"));
    await chat.joinRoom({ room: "new", member: "bob", fromNow: true });
    await chat.append(message("new", "hello"));
    await expect.poll(() => inbox.seqs("new")).toEqual([4]);
    expect(inbox.seqs("short")).toEqual([1, 2]);

    await chat.joinRoom({ room: "short", member: "bob" });
    await expect.poll(() => inbox.seqs("short")).toEqual([1, 2, 3]);
    expect(inbox.frames.filter(({ caughtUp }) => caughtUp)).toHaveLength(1);
    expect((await follow(chat.subscribeInbox({ member: "nobody" })).caughtUp()).frames).toHaveLength(1);
  });

  test("an inbox lets go of the rooms that its member has left", async ({ scope }) => {
    const { service, chat } = await startChat(scope, store, { inbox_rooms_max: 2 });
    const inbox = await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
    for (const room of ["a", "b", "c", "d"]) {
      await filledRoom(chat, room, 1);
      await chat.joinRoom({ room, member: "bob" });
      await expect.poll(() => inbox.seqs(room)).toEqual([1]);
      await chat.leaveRoom({ room, member: "bob" });
      await expect.poll(() => service.metric("postroom_chat_watched")).toBe(1);
    }
    for (const _ of range(1, 20)) {
      await Promise.all([chat.leaveRoom({ room: "d", member: "bob" }), chat.append(message("d", ""))]);
      await chat.joinRoom({ room: "d", member: "bob" });
    }
    await expect.poll(() => inbox.seqs("d")).toEqual(range(1, 21));
  });

  test("pages and frames of the largest bodies stay within what a default client accepts", async ({
    scope,
  }) => {
    const largest = 4 * 1024 * 1024 - 16 * 1024;
    const { chat } = await startChat(scope, store, { body_bytes_max: largest });
    await chat.openRoom({ room: "r" });
    await appendAll(
      chat,
      [largest, 700_000, 700_000, 10].map((size) => message("r", Buffer.alloc(size, 7))),
      1,
    );

    const bob = await follow(chat.subscribe({ room: "r", member: "bob" })).caughtUp();
    expect(bob.frames.map(({ messages }) => messages.map(({ body }) => body.length))).toEqual([
      [largest],
      [700_000],
      [700_000],
      [10],
      [],
    ]);
    const page = await chat.fetch({ room: "r", newestFirst: true });
    expect([page.messages.map(({ seq }) => seq), page.hasMore]).toEqual([[4, 3], true]);
  });
});

test("a damaged reply that is deleted is still told of, and the subscription goes on", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  const room = "r";
  await filledRoom(chat, room, 1);
  await chat.append(message(room, "reply", { parentSeq: 1 }));
  await chat.deleteMessage({ room, seq: 2 });
  await service.child.kill("SIGTERM");
  await spoilEntries(service, room, "r", 1);
  await service.start();
  const reader = await follow(chat.subscribe({ room, member: "bob", afterSeq: 2 })).caughtUp();
  expect(reader.frames).toMatchObject([{ deletedSeqs: [2], deletions: [] }, { caughtUp: true }]);
});
