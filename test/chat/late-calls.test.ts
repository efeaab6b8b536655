// A retry can arrive long after its first attempt, when the room has been trimmed, or destroyed and opened again.
import { describe, expect } from "vitest";
import { range } from "../support/range.js";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { useStore } from "./shared-store.js";
import { appendAll, BACK_ENDS, bodiesOf, filledRoom, follow, keyed, message } from "./support.js";

describe.each(BACK_ENDS)("on the %s store", (store) => {
  const shared = useStore(store, { allow_erase: true });
  const compact = async () => expect((await record(shared.here.compact({})).ended).code).toBe(0);

  test("a late trim, erasure, delete or ack does not touch a later room of the name", async () => {
    const { here, there } = shared;
    const room = "reopened";
    await filledRoom(here, room, 3);
    await here.destroyRoom({ room });
    await compact();
    expect((await there.openRoom({ room, members: ["bob"] })).room).toMatchObject({
      headSeq: 3,
      firstSeq: 4,
    });
    for (const body of ["a", "b", "c"]) await there.append(message(room, body));

    expect(await here.trimRoom({ room, throughSeq: 3 })).toMatchObject({ trimmedCount: 0 });
    expect(await here.eraseMessages({ room, seqs: [1, 2] })).toMatchObject({ erasedCount: 0 });
    expect(await here.deleteMessage({ room, seq: 3 })).toEqual({ alreadyDeleted: true });
    expect(await here.ack({ room, member: "bob", readSeq: 3 })).toMatchObject({
      advanced: false,
      cursor: { unread: 3, badge: 3 },
    });

    expect(await bodiesOf(there, room)).toEqual(["a", "b", "c"]);
    const { frames } = await follow(there.subscribe({ room, member: "bob", afterSeq: 0 })).caughtUp();
    expect(frames).toMatchObject([{ messages: [{ seq: 4 }, { seq: 5 }, { seq: 6 }] }, { caughtUp: true }]);
    expect(await there.auditRoom({ room })).toEqual({ ok: true, problems: [] });
  });

  test("a late append is not stored again after a trim and a compaction, nor in a later room", async () => {
    const { here, there } = shared;
    const room = "retried";
    await here.openRoom({ room });
    await appendAll(
      here,
      range(1, 12_000).map((n) => keyed(room, `${n}`)),
    );
    await here.trimRoom({ room, throughSeq: 11_999 });
    await compact();
    expect(await there.append(keyed(room, "1"))).toMatchObject({ seq: 1, duplicate: true });

    await here.destroyRoom({ room });
    await compact();
    await here.openRoom({ room });
    for (const key of ["1", "12000"])
      await expect(there.append(keyed(room, key))).rejects.toMatchObject({
        reason: "KEY_REUSED",
        metadata: { seq: key },
      });
    expect(await bodiesOf(here, room)).toEqual([]);
  });

  test("a repeat of OpenRoom succeeds only for the call that opened the room", async () => {
    const { here, there } = shared;
    const request = { room: "raced", members: ["ann"], idempotencyKey: "first" };
    const { room } = await here.openRoom(request);
    await here.leaveRoom({ room: "raced", member: "ann" });

    expect((await there.openRoom(request)).room).toEqual(room);
    expect((await there.listMembers({ room: "raced" })).cursors).toEqual([]);
    for (const other of [{ idempotencyKey: "second" }, { idempotencyKey: "" }, { members: ["eve"] }])
      await expect(there.openRoom({ ...request, ...other })).rejects.toMatchObject({ reason: "ROOM_EXISTS" });

    await here.destroyRoom({ room: "raced" });
    await compact();
    await expect(there.openRoom(request)).rejects.toMatchObject({ reason: "KEY_REUSED" });
  });
});
