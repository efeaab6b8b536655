import { expect, test } from "vitest";
import { RoomDraft } from "./draft.js";
import { emptyRoom } from "./room.js";

const limits = { room_bytes_cliff: 4, room_msgs_cliff: 10, body_bytes_max: 4, room_members_max: 10 };
const hello = { kind: 1, sender: "alice", body: Buffer.from("hi"), key: "k" };
const stored = { ...emptyRoom(0), version: 7, headSeq: 1, headEpochMs: 5000 };

test("time does not go back in a room when the clock does", () => {
  expect(new RoomDraft("r", stored, 4000, limits).append(hello).epochMs).toBe(5000);
});

test("commands in one draft see each other, and make one change", () => {
  const draft = new RoomDraft("r", stored, 6000, limits);
  expect(draft.append(hello)).toMatchObject({ seq: 2, duplicate: false });
  expect(draft.append(hello)).toMatchObject({ seq: 2, duplicate: true });
  expect([draft.delete(2, false), draft.delete(2, false)]).toEqual([
    { alreadyDeleted: false },
    { alreadyDeleted: true },
  ]);
  draft.ack({ member: "bob", deliveredSeq: 2, readSeq: 0 });
  draft.join("bob", false);
  expect(draft.change()).toMatchObject({
    state: { version: 8, headSeq: 2, bodyBytes: 2, deletedCount: 1, cursorCount: 1 },
    cursors: [{ member: "bob", deliveredSeq: 2, joined: true }],
    tombstones: [{ seq: 2, headSeq: 2, index: 0 }],
    joinedOrLeft: ["bob"],
  });
});

test("refusals and repeats leave nothing to commit", () => {
  const draft = new RoomDraft("r", stored, 6000, limits);
  expect(() => draft.append({ ...hello, body: Buffer.alloc(5) })).toThrow("ROOM_BYTES_CLIFF");
  draft.setClosed(false);
  draft.leave("stranger");
  draft.ack({ member: "stranger", deliveredSeq: 0, readSeq: 0 });
  expect(draft.change()).toBeUndefined();
});
