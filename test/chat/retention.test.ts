import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { BACK_ENDS, filledRoom, message, startChat } from "./support.js";

const ROWS = { allow_erase: true, retention_interval_ms: 20 };
const DAY = 86_400_000;

const roomOf = async (chat, room) => (await chat.getRoom({ room })).room;

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { ...ROWS, retention_ms: DAY });

  test("a room's retention stands in for the conf's until it is set to 0", async () => {
    const { here, there } = shared;
    const room = "setting";
    await filledRoom(here, room, 1);
    for (const [retentionMs, shown] of [
      [undefined, DAY],
      [2 * DAY, 2 * DAY],
      [undefined, 2 * DAY],
      [0, DAY],
    ]) {
      await here.updateRoom({ room, retentionMs });
      expect(await roomOf(there, room)).toMatchObject({ retentionMs: shown, firstSeq: 1 });
    }
    await expect(here.updateRoom({ room, retentionMs: 2n ** 53n })).rejects.toMatchObject({
      reason: "INVALID_FIELD",
      metadata: { field: "retention_ms" },
    });
  });

  test("a room can open with a retention, which a retry must repeat", async () => {
    const { here, there } = shared;
    const opening = { room: "opened", idempotencyKey: "once", retentionMs: 3 * DAY };
    await expect(here.openRoom({ ...opening, retentionMs: 2n ** 53n })).rejects.toMatchObject({
      reason: "INVALID_FIELD",
    });
    for (const chat of [here, there]) expect((await chat.openRoom(opening)).room.retentionMs).toBe(3 * DAY);
    for (const retentionMs of [0, DAY])
      await expect(there.openRoom({ ...opening, retentionMs })).rejects.toMatchObject({
        reason: "ROOM_EXISTS",
      });
  });

  test("messages go as they expire, from closed rooms too, while every replica trims", async () => {
    const { here, there } = shared;
    const rooms = range(1, 6).map((n) => `expiring-${n}`);
    for (const room of rooms) {
      await here.openRoom({ room, members: ["bob"] });
      await there.updateRoom({ room, retentionMs: 100 });
    }
    for (const _ of range(1, 10)) await Promise.all(rooms.map((room) => here.append(message(room, "12345"))));
    await here.closeRoom({ room: rooms[0] });

    for (const room of rooms) {
      await expect.poll(() => roomOf(there, room)).toMatchObject({ firstSeq: 11, trimmedBytes: 50 });
      expect(await here.auditRoom({ room })).toEqual({ ok: true, problems: [] });
    }
    expect((await there.getBadges({ members: ["bob"] })).badges).toMatchObject([{ badge: 0 }]);
  });
});

test("a room's retention is neither shown nor acted on while allow_erase is false", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", { ...ROWS, retention_interval_ms: 600_000 });
  await filledRoom(chat, "r", 3);
  await chat.updateRoom({ room: "r", retentionMs: 1 });

  await service.restart("SIGTERM", { allow_erase: false, retention_interval_ms: 1 });
  for (const _ of range(1, 20)) await chat.append(message("r", "x"));
  expect(await roomOf(chat, "r")).toMatchObject({ retentionMs: 0, firstSeq: 1 });

  await service.restart("SIGTERM", ROWS);
  await service.child.printed(/trimmed a room.*\n/);
  expect(await roomOf(chat, "r")).toMatchObject({ retentionMs: 1, firstSeq: 24 });
  expect(service.logs.filter(({ room }) => room)).toMatchObject([
    { msg: "trimmed a room", room: "r", messages: 23, bytes: 23, retention_ms: 1 },
  ]);
  expect(await service.metric("postroom_chat_retention_trimmed_total")).toBe(23);
});
