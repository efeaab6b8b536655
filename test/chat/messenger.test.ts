import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { appendAll, BACK_ENDS, exportText, follow, message } from "./support.js";

const ROWS = {
  allow_erase: true,
  open_members_max: 4,
  room_members_max: 3,
  inbox_rooms_max: 12,
  metadata_bytes_max: 3000,
  member_metadata_bytes_max: 8,
  page_bytes_max: 8192,
};

const reasonOf = (call) =>
  call.then(
    () => "allowed",
    (error) => `${error.reason} ${error.metadata?.row ?? error.metadata?.field}`,
  );

async function allPages(call, request, between = () => {}) {
  const pages = [await call(request)];
  while (pages.at(-1).nextPageToken) {
    await between();
    pages.push(await call({ ...request, pageToken: pages.at(-1).nextPageToken }));
  }
  return pages;
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, ROWS);

  test("a room opens with all its members or not at all", async () => {
    const { here, there } = shared;
    for (const n of range(1, 12)) await here.openRoom({ room: `full-${n}`, members: ["busy"] });
    const open = (fields) => reasonOf(here.openRoom({ room: "group", ...fields }));

    expect(await open({ members: ["a", "busy"] })).toBe("LIMIT_REACHED inbox_rooms_max");
    expect(await open({ members: ["a", "b", "c", "d"] })).toBe("LIMIT_REACHED room_members_max");
    expect(await open({ members: ["a", "a", "a", "a", "a"] })).toBe("LIMIT_REACHED open_members_max");
    expect(await open({ members: ["a", ""] })).toBe("INVALID_FIELD members");
    expect(await open({ metadata: Buffer.alloc(3001) })).toBe("LIMIT_REACHED metadata_bytes_max");
    expect((await there.listInbox({ member: "a" })).cursors).toEqual([]);

    const racing = await Promise.allSettled([
      here.openRoom({ room: "group", members: ["a", "b", "a"] }),
      there.openRoom({ room: "group", members: ["c"] }),
    ]);
    expect(racing.map(({ reason }) => reason?.reason).sort()).toEqual(["ROOM_EXISTS", undefined]);
    const members = (await there.listMembers({ room: "group" })).cursors.map(({ member }) => member);
    expect(members).toEqual(racing[0].value ? ["a", "b"] : ["c"]);
  });

  test("a budget holds at once on every replica, and subscribers get the new settings", async () => {
    const { here, there } = shared;
    const room = "budget";
    await here.openRoom({ room });
    await there.append(message(room, "1"));
    const stream = await follow(there.subscribe({ room, member: "m", withState: true })).caughtUp();

    await here.updateRoom({ room, msgsCliff: 1, metadata: Buffer.from("Title") });
    await expect(there.append(message(room, "2"))).rejects.toMatchObject({
      reason: "ROOM_MSGS_CLIFF",
      metadata: { limit: "1" },
    });
    await expect
      .poll(() => stream.frames.findLast(({ roomState }) => roomState).roomState)
      .toMatchObject({ msgsCliff: 1, metadata: Buffer.from("Title") });
    stream.cancel();
    await here.updateRoom({ room, msgsCliff: 0 });
    expect(await there.append(message(room, "2"))).toMatchObject({ seq: 2 });
  });

  test("an edit that races the delete of its original is refused or deleted", async () => {
    const { here, there } = shared;
    const room = "race";
    await here.openRoom({ room });
    await appendAll(
      here,
      range(1, 10).map(() => message(room, "original")),
    );
    for (const seq of range(1, 10)) {
      const edit = () => reasonOf(there.append(message(room, "edit", { replacesSeq: seq })));
      await Promise.all([edit(), here.deleteMessage({ room, seq }), edit()]);
    }
    expect(await there.fetch({ room, skipDeleted: true })).toMatchObject({ messages: [], hasMore: false });
    expect(await here.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });

  test("erasing a message erases its edits, and leaves the badge and the last message right", async () => {
    const { here, there } = shared;
    const [room, member] = ["erased", "reader"];
    await here.openRoom({ room, members: [member] });
    await here.append(message(room, "kept"));
    await here.append(message(room, "secret"));
    await here.append(message(room, "secret again", { replacesSeq: 2 }));
    await here.append(message(room, "secret still", { replacesSeq: 3 }));
    await here.deleteMessage({ room, seq: 4 });

    for (const dryRun of [true, false])
      expect(await here.eraseMessages({ room, seqs: [2], dryRun })).toMatchObject({ erasedCount: 3 });

    expect(await exportText(there, room)).not.toContain(Buffer.from("secret").toString("hex"));
    expect((await there.listConversations({ member })).conversations).toMatchObject([
      { cursor: { badge: 1 }, lastMessage: { seq: 1 } },
    ]);
    expect(await reasonOf(there.append(message(room, "back", { replacesSeq: 2 })))).toBe(
      "INVALID_FIELD replaces_seq",
    );
  });

  test("a trim bounds seeks, badges and edits, and a namesake starts afresh", async () => {
    const { here, there } = shared;
    const [room, member] = ["trimmed", "late"];
    await here.openRoom({ room, members: [member], metadata: Buffer.from("Old") });
    const first = await here.append(message(room, "1"));
    await here.append(message(room, "2"));
    await here.append(message(room, "1 again", { replacesSeq: 1 }));
    await here.trimRoom({ room, throughSeq: 2 });

    expect(await there.fetch({ room, sinceMs: first.epochMs })).toMatchObject({
      messages: [{ seq: 3, deleted: true }],
      trimmedThroughSeq: 2,
    });
    expect(await there.fetch({ room, sinceMs: Date.now() + 60_000 })).toMatchObject({
      messages: [],
      trimmedThroughSeq: 0,
    });
    const [conversation] = (await there.listConversations({ member })).conversations;
    expect([conversation.cursor.badge, conversation.lastMessage]).toEqual([0, undefined]);
    for (const replacesSeq of [1, 3])
      expect(await reasonOf(there.append(message(room, "x", { replacesSeq })))).toBe(
        "INVALID_FIELD replaces_seq",
      );
    expect(await here.eraseMessages({ room, seqs: [1] })).toMatchObject({ erasedCount: 0 });

    await here.destroyRoom({ room });
    expect((await there.listConversations({ member })).conversations).toEqual([]);
    await here.openRoom({ room, members: [member] });
    await here.append(message(room, "new"));
    expect((await there.listConversations({ member })).conversations).toMatchObject([
      { room: { metadata: Buffer.alloc(0) }, cursor: { badge: 1 }, lastMessage: { seq: 4, editedSeq: 0 } },
    ]);
  });

  test("paging repeats no room that moves, and shows none that was left", async () => {
    const { here, there } = shared;
    const rooms = range(10, 21).map((n) => `moving-${n}`);
    for (const room of rooms) await here.openRoom({ room, members: ["pager"] });
    const list = async (between) =>
      (await allPages(there.listConversations, { member: "pager", pageSize: 2 }, between)).map(
        ({ conversations }) => conversations.map(({ room }) => room.name),
      );
    const before = (await list()).flat();
    for (const room of before.slice(2, 8)) await here.leaveRoom({ room, member: "pager" });

    const pages = await list(() => here.append(message(before[1], "lifted")));
    expect(pages).toEqual([before.slice(0, 2), before.slice(8, 10), before.slice(10)]);
    expect((await list())[0][0]).toBe(before[1]);
  });

  test("large metadata and last messages make pages shorter, and none is lost", async () => {
    const { here } = shared;
    const rooms = range(1, 7).map((n) => `large-${n}`);
    for (const room of rooms) await here.openRoom({ room, members: ["big"], metadata: Buffer.alloc(3000) });
    await here.append(message("large-1", Buffer.alloc(20_000)));

    const listed = await allPages(here.listRooms, { prefix: "large-" });
    expect(listed.map((page) => page.rooms.length)).toEqual([3, 3, 1]);
    const pages = await allPages(here.listConversations, { member: "big" });
    expect(pages.flatMap((page) => page.conversations.map(({ room }) => room.name)).sort()).toEqual(rooms);
    expect(Math.max(...pages.map((page) => page.conversations.length))).toBe(2);
  });

  test("conversations are filtered by prefix and by badge, and a page token keeps to its filters", async () => {
    const { here, there } = shared;
    const member = "filter";
    const fills = {
      "fa-loud": {},
      "fa-silent": { silent: true },
      "fb-mentioned": { silent: true, mentions: [member] },
      "fa-own": { sender: member },
      "fa-muted": {},
      "fb-read": {},
      "fa-deleted": {},
      "fa-left": {},
      "fb-loud": {},
    };
    for (const [room, more] of Object.entries(fills)) {
      await here.openRoom({ room, members: [member] });
      await here.append(message(room, "hello", more));
    }
    await here.updateMember({ room: "fa-muted", member, muted: true });
    await here.ack({ room: "fb-read", member, readSeq: 1 });
    await here.deleteMessage({ room: "fa-deleted", seq: 1 });
    await here.leaveRoom({ room: "fa-left", member });
    const pagesOf = async (filters) =>
      (await allPages(there.listConversations, { member, pageSize: 2, ...filters })).map(
        ({ conversations }) => conversations.map(({ room }) => room.name),
      );
    const ranked = (await pagesOf({})).flat();
    const badged = ranked.filter((name) => /loud|mentioned|muted/.test(name));

    expect(await pagesOf({ unreadOnly: true })).toEqual([badged.slice(0, 2), badged.slice(2)]);
    for (const prefix of ["fa-", "fb-", "fb-loud", "none"]) {
      const under = (names) => names.filter((name) => name.startsWith(prefix));
      expect((await pagesOf({ prefix })).flat()).toEqual(under(ranked));
      expect(await pagesOf({ prefix, unreadOnly: true })).toEqual([under(badged)]);
    }
    const { nextPageToken: pageToken } = await here.listConversations({ member, pageSize: 1, prefix: "f" });
    for (const filters of [{}, { prefix: "fa" }, { prefix: "f", unreadOnly: true }])
      expect(await reasonOf(there.listConversations({ member, pageToken, ...filters }))).toBe(
        "INVALID_FIELD page_token",
      );
    expect(await reasonOf(there.listConversations({ member, prefix: "a\0" }))).toBe("INVALID_FIELD prefix");
  });

  test("of updates that expect the same metadata one wins, and the others change nothing", async () => {
    const { here, there } = shared;
    const room = "compared";
    await here.openRoom({ room });
    let expectedMetadata = Buffer.alloc(0);
    for (const round of range(1, 3)) {
      const racing = await Promise.allSettled(
        [here, there, here, there].map((chat, n) =>
          chat.updateRoom({
            room,
            expectedMetadata,
            metadata: Buffer.from(`${round}.${n}`),
            msgsCliff: 10 + n,
          }),
        ),
      );
      expect(racing.map(({ reason }) => reason?.reason).sort()).toEqual([
        ...Array(3).fill("CHAT_RETRY"),
        undefined,
      ]);
      const winner = racing.findIndex(({ value }) => value);
      expectedMetadata = Buffer.from(`${round}.${winner}`);
      expect((await there.getRoom({ room })).room).toMatchObject({
        metadata: expectedMetadata,
        msgsCliff: 10 + winner,
      });
    }
    await expect(
      here.updateRoom({ room, expectedMetadata: Buffer.alloc(0), msgsCliff: 1 }),
    ).rejects.toMatchObject({
      reason: "CHAT_RETRY",
      metadata: { room },
    });
    expect((await here.updateRoom({ room, expectedMetadata, msgsCliff: 1 })).room.msgsCliff).toBe(1);
  });

  test("a member's settings change one at a time, and outlast acks, a leave and a join from now", async () => {
    const { here, there } = shared;
    const who = { room: "settings", member: "sam" };
    await here.openRoom({ room: who.room, members: [who.member] });
    await here.append(message(who.room, "1"));
    const settings = { muted: true, metadata: Buffer.from([0, 255, 10, 9, 1, 2, 3, 4]) };
    await Promise.all([
      here.updateMember({ ...who, muted: true }),
      there.updateMember({ ...who, metadata: settings.metadata }),
    ]);

    expect((await there.ack({ ...who, device: "phone", deliveredSeq: 1 })).cursor).toMatchObject({
      ...settings,
      badge: 1,
    });
    expect((await here.leaveRoom(who)).cursor).toMatchObject(settings);
    expect(await reasonOf(there.updateMember({ ...who, muted: false }))).toMatch(/^NOT_A_MEMBER/);
    expect((await there.joinRoom({ ...who, fromNow: true })).cursor).toMatchObject(settings);
    expect((await here.updateMember({ ...who, metadata: Buffer.alloc(0) })).cursor).toMatchObject({
      muted: true,
      metadata: Buffer.alloc(0),
    });
    expect((await there.updateMember({ ...who, muted: false })).cursor.muted).toBe(false);
    expect(await here.auditRoom({ room: who.room })).toEqual({ ok: true, problems: [] });
  });

  test("a bad change of a member's settings is refused by name, and writes nothing", async () => {
    const { here } = shared;
    const room = "unsettled";
    await here.openRoom({ room, members: ["una"] });
    const before = await exportText(here, room);
    const update = (fields) => reasonOf(here.updateMember({ room, member: "una", muted: true, ...fields }));

    expect(await update({ metadata: Buffer.alloc(9) })).toBe("LIMIT_REACHED member_metadata_bytes_max");
    expect(await update({ member: "" })).toBe("INVALID_FIELD member");
    expect(await update({ asMember: "" })).toBe("INVALID_FIELD as_member");
    expect(await update({ asMember: "other" })).toMatch(/^FORBIDDEN/);
    expect(await update({ member: "stranger" })).toMatch(/^NOT_A_MEMBER/);
    expect(await update({ room: "missing" })).toMatch(/^ROOM_NOT_FOUND/);
    expect(await exportText(here, room)).toBe(before);
  });

  test("other members see a member's metadata, and not that it has muted", async () => {
    const { here, there } = shared;
    const room = "muting";
    await here.openRoom({ room, members: ["mia", "ned"] });
    const streams = await Promise.all(
      ["mia", "ned"].map((member) => follow(there.subscribe({ room, member, withState: true })).caughtUp()),
    );
    const metadata = Buffer.from("owner");
    await here.updateMember({ room, asMember: "mia", muted: true, metadata });

    for (const [asMember, muted] of [
      [undefined, true],
      ["mia", true],
      ["ned", false],
    ])
      expect((await there.listMembers({ room, asMember })).cursors[0]).toMatchObject({ muted, metadata });
    for (const [at, stream] of streams.entries()) {
      await expect
        .poll(() =>
          stream.frames.flatMap(({ cursors }) => cursors).findLast(({ member }) => member === "mia"),
        )
        .toMatchObject({ muted: at === 0, metadata });
      stream.cancel();
    }
  });
});
