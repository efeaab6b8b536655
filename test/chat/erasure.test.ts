import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { range } from "../support/range.js";
import { Scope } from "../support/scope.js";
import { appendAll, BACK_ENDS, fetchAll, filledRoom, message, startChat } from "./support.js";

const ROWS = { allow_erase: true, room_msgs_cliff: 400, room_bytes_cliff: 2000, journal_bytes_max: 8000 };
const EMPTY = Buffer.alloc(0);

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const scope = new Scope();
  let chat;
  let service;
  beforeAll(async () => {
    ({ chat, service } = await startChat(scope, store, ROWS));
  });
  afterAll(() => scope.close());

  test("an erased message reads as deleted with no sender, and a late retry does not bring it back", async () => {
    const secret = message("erased", "secret", { sender: "mallory", idempotencyKey: "k1" });
    await filledRoom(chat, "erased", 2);
    const { epochMs } = await chat.append(secret);
    await chat.deleteMessage({ room: "erased", seq: 1 });

    const request = { room: "erased", seqs: [3, 1, 3] };
    expect(await chat.eraseMessages({ ...request, dryRun: true })).toEqual({
      erasedCount: 2,
      erasedBytes: 7,
    });
    expect(await chat.eraseMessages(request)).toEqual({ erasedCount: 2, erasedBytes: 7 });
    expect(await chat.eraseMessages(request)).toEqual({ erasedCount: 0, erasedBytes: 0 });
    expect(await chat.append(secret)).toEqual({ seq: 3, epochMs, duplicate: true });
    expect(await fetchAll(chat, "erased")).toMatchObject([
      { seq: 1, deleted: true, sender: "", body: EMPTY },
      { seq: 2, deleted: false, sender: "alice" },
      { seq: 3, deleted: true, sender: "", body: EMPTY, epochMs },
    ]);
    const { room } = await chat.getRoom({ room: "erased" });
    expect(room).toMatchObject({ headSeq: 3, deletedCount: 2, bodyBytes: 8, erasedBytes: 7, firstSeq: 1 });
  });

  test("a trim gives both budgets their share back", async () => {
    await filledRoom(chat, "full", 400);
    await expect(chat.append(message("full", "x"))).rejects.toMatchObject({ reason: "ROOM_MSGS_CLIFF" });
    expect(await chat.trimRoom({ room: "full", throughSeq: 10 })).toMatchObject({
      trimmedCount: 10,
      room: { firstSeq: 11, trimmedBytes: 11, headSeq: 400, bodyBytes: 1092 },
    });
    await expect(chat.append(message("full", "x".repeat(920)))).rejects.toMatchObject({
      reason: "ROOM_BYTES_CLIFF",
      metadata: { used: "1081" },
    });
    const results = await appendAll(
      chat,
      range(0, 10).map((n) => message("full", n === 0 ? "x".repeat(919) : "")),
    );
    expect(results.map(({ seq, refusal }) => refusal?.reason ?? seq)).toEqual([
      ...range(401, 410),
      "ROOM_MSGS_CLIFF",
    ]);
  });

  test("a destroyed room is gone from every list, and its namesake starts empty, after a kill too", async () => {
    await chat.openRoom({ room: "gone" });
    await chat.joinRoom({ room: "gone", member: "gil" });
    await appendAll(
      chat,
      range(1, 300).map((n) => message("gone", "old", { idempotencyKey: `k${n}` })),
      5,
    );
    expect(await chat.destroyRoom({ room: "gone" })).toMatchObject({ room: { headSeq: 300 } });
    expect(await chat.destroyRoom({ room: "gone" })).toEqual({});
    await expect(chat.append(message("gone", "x"))).rejects.toMatchObject({ reason: "ROOM_NOT_FOUND" });
    expect((await chat.listRooms({ prefix: "gone" })).rooms).toEqual([]);

    await chat.openRoom({ room: "gone" });
    expect(await chat.append(message("gone", "new", { idempotencyKey: "k0" }))).toMatchObject({ seq: 301 });
    for (const signal of ["SIGKILL", "SIGTERM"]) {
      await service.restart(signal);
      expect(await fetchAll(chat, "gone")).toMatchObject([{ body: Buffer.from("new") }]);
      expect((await chat.listInbox({ member: "gil" })).cursors).toEqual([]);
      expect(await chat.auditRoom({ room: "gone" })).toEqual({ ok: true, problems: [] });
    }
  });
});
