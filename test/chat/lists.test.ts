import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { appendAll, BACK_ENDS, filledRoom, message, startChat } from "./support.js";

const NAMES = [
  "*",
  "../x",
  ">",
  "@zoë:example.org",
  "A",
  "a",
  "a b",
  "a..b",
  "auth0|42",
  "é".repeat(128),
  "\ufeffx",
  "😀",
];

async function allPages(list, request, field) {
  const pages = [];
  for (let pageToken = ""; pages.length === 0 || pageToken !== ""; ) {
    const page = await list({ ...request, pageToken });
    pages.push(page[field]);
    pageToken = page.nextPageToken;
  }
  return pages;
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("any name is ordinary, and lists page through them in code point order", async ({ scope }) => {
    const { service, chat } = await startChat(scope, store);
    for (const [index, name] of NAMES.toReversed().entries()) {
      await chat.openRoom({ room: name });
      await chat.joinRoom({ room: name, member: "😀" });
      await chat.joinRoom({ room: "😀", member: name });
      if (index === 5) await service.restart("SIGTERM");
    }
    await chat.leaveRoom({ room: "é".repeat(128), member: "😀" });

    const rooms = await allPages(chat.listRooms, { pageSize: 4 }, "rooms");
    expect(rooms.map((page) => page.map(({ name }) => name))).toEqual([
      NAMES.slice(0, 4),
      NAMES.slice(4, 8),
      NAMES.slice(8),
    ]);
    expect((await chat.listRooms({ prefix: "a" })).rooms.map(({ name }) => name)).toEqual([
      "a",
      "a b",
      "a..b",
      "auth0|42",
    ]);
    const members = await allPages(chat.listMembers, { room: "😀", pageSize: 5 }, "cursors");
    expect(members.flat().map(({ member }) => member)).toEqual(NAMES);
    const inbox = await allPages(chat.listInbox, { member: "😀", pageSize: 5 }, "cursors");
    expect(inbox.flat().map(({ room }) => room)).toEqual(NAMES.filter((name) => !name.startsWith("é")));
  });

  test("unread leaves out the deleted messages past the read mark, across a large room", async ({
    scope,
  }) => {
    const { service, chat } = await startChat(scope, store);
    await filledRoom(chat, "r", 5000);
    const deleted = [1, 7, 8, 2047, 2048, 2049, 4096, 5000];
    for (const seq of deleted) {
      await chat.deleteMessage({ room: "r", seq });
      if (seq === 2048) await service.restart("SIGTERM");
    }
    for (const readSeq of [0, 1, 6, 7, 2046, 2047, 2048, 4095, 4999, 5000]) {
      const { cursor } = await chat.ack({ room: "r", member: "bob", readSeq });
      expect(cursor.unread).toBe(5000 - readSeq - deleted.filter((seq) => seq > readSeq).length);
    }
  });

  test("keys last, in whatever order they sort, even once the room is closed", async ({ scope }) => {
    const { service, chat } = await startChat(scope, store, { journal_bytes_max: 30_000 });
    await chat.openRoom({ room: "r" });
    const keyOf = (n) => (n % 3 ? `up-${String(n).padStart(5, "0")}` : `${(n * 7919) % 10_007}-scattered`);
    const appends = range(1, 3000).map((n) => message("r", `${n}`.repeat(100), { idempotencyKey: keyOf(n) }));
    const first = await appendAll(chat, appends, 50);
    await chat.closeRoom({ room: "r" });
    await service.restart("SIGKILL");

    expect(first.map(({ seq }) => seq)).toEqual(range(1, 3000));
    expect(await appendAll(chat, appends)).toEqual(first.map((result) => ({ ...result, duplicate: true })));
    expect(await chat.auditRoom({ room: "r" })).toEqual({ ok: true, problems: [] });
  });
});
