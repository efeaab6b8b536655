import { expect, test } from "vitest";
import { RoomDraft } from "./draft.js";
import { NO_LINKS } from "./links.js";
import { emptyRoom } from "./room-state.js";

const limits = {
  room_bytes_cliff: 4,
  room_msgs_cliff: 10,
  body_bytes_max: 4,
  room_members_max: 10,
  message_edits_max: 10,
};
const hello = {
  kind: 1,
  sender: "alice",
  body: Buffer.from("hi"),
  key: "k",
  silent: false,
  mentions: [],
  ...NO_LINKS,
};
const stored = { ...emptyRoom(0), version: 7, headSeq: 1, headEpochMs: 5000 };

test("time does not go back in a room when the clock does", () => {
  expect(new RoomDraft("r", stored, 4000, limits).append(hello).epochMs).toBe(5000);
});

test("commands in one draft see each other, and make one change", () => {
  const draft = new RoomDraft("r", stored, 6000, limits);
  expect(draft.append(hello)).toMatchObject({ seq: 2, duplicate: false });
  expect(draft.append(hello)).toMatchObject({ seq: 2, duplicate: true });
  expect([draft.delete(2), draft.delete(2)]).toEqual([{ alreadyDeleted: false }, { alreadyDeleted: true }]);
  draft.cursors.ack({ member: "bob", deliveredSeq: 2, readSeq: 0 });
  draft.cursors.join({ member: "bob" });
  expect(draft.change()).toMatchObject({
    state: { version: 8, headSeq: 2, bodyBytes: 2, deletedCount: 1, cursorCount: 1 },
    cursors: [{ member: "bob", deliveredSeq: 2, joined: true }],
    tombstones: [{ seq: 2, headSeq: 2, index: 0 }],
    joinedOrLeft: ["bob"],
  });
});

test("an edit and a delete in one draft see the stored edits and the drafted ones", () => {
  const draft = new RoomDraft("r", { ...stored, headSeq: 2 }, 6000, limits);
  const link = { target: { seq: 1, sender: "alice", deleted: false, ...NO_LINKS }, edits: [2] };
  const edit = (replacesSeq, facts) =>
    draft.append({ ...hello, body: Buffer.alloc(0), key: "", silent: true, replacesSeq }, facts);
  edit(2, { link });
  edit(3);
  edit(1, { link });
  draft.delete(4);
  draft.delete(1, { deleted: false, edits: [2] });

  expect(() => edit(2, { link })).toThrow("has been deleted");
  expect(() => edit(5)).toThrow("has been deleted");
  const { messages, tombstones, details, state } = draft.change();
  expect(messages.map(({ replacesSeq }) => replacesSeq)).toEqual([1, 1, 1]);
  expect(tombstones.map(({ seq, index }) => `${index}:${seq}`)).toEqual(["0:4", "1:1", "2:2", "3:3", "4:5"]);
  expect(details).toEqual({ editLists: [{ seq: 1, edits: [2, 3, 4, 5] }] });
  expect(state).toMatchObject({ silentCount: 3, lastMessageMs: 0, deletedCount: 5 });
});

test("refusals and repeats leave nothing to commit", () => {
  const draft = new RoomDraft("r", stored, 6000, limits);
  expect(() => draft.append({ ...hello, body: Buffer.alloc(5) })).toThrow("ROOM_BYTES_CLIFF");
  draft.setClosed(false);
  draft.cursors.leave({ member: "gone" }, { member: "gone", joined: false, left: true });
  draft.cursors.ack({ member: "stranger", deliveredSeq: 0, readSeq: 0 });
  expect(draft.change()).toBeUndefined();
});
