/** What a move could lose. The sample chat-jetstream/v2-shards holds it too, so a released part must not change. */

import { createHash } from "node:crypto";
import { expect } from "vitest";
import { all } from "../client/support.js";
import { drain } from "../feed/support.js";
import { range } from "../support/range.js";

const GROUP = { group: "indexer", prefix: "team/" };
/** So many long names that format 2 split a group's record of bookmarks. */
const SMALL_ROOMS = range(1, 80).map((n) => `team/${n}/`.padEnd(240, "."));
const note = (room, n) => ({
  room,
  kind: 1,
  sender: "carol",
  body: `secret ${n}`,
  idempotencyKey: createHash("sha1").update(`${n}`).digest("hex"),
});

/** As if a replica had died just after it took on the erasure of "mallory". */
export const UNFINISHED_JOB = {
  id: "job",
  member: "mallory",
  token: "",
  prefixes: [""],
  afterRoom: "",
  beats: 0,
};

/** Needs allow_erase. One room is compacted after its trim and erasure, and one is not. */
export async function addContents({ chat, client }) {
  for (const room of ["team/compacted", "team/uncompacted"]) {
    await client.openRoom({ room, members: ["carol", "dan", "erin"], metadata: Buffer.from(room) });
    await client.updateRoom({ room, msgsCliff: 500, bytesCliff: 50_000 });
    for (const n of range(1, 100)) await client.append(note(room, n));
    await client.append({ room, kind: 1, sender: "carol", body: "edit of a trimmed one", replacesSeq: 2 });
    await client.append({ room, kind: 1, sender: "carol", body: "edit", replacesSeq: 90 });
    await client.append({ room, kind: 1, sender: "mallory", body: "to be erased" });
    await client.ack({ room, member: "dan", device: "phone", deliveredSeq: 101, readSeq: 95 });
    await client.ack({ room, member: "dan", device: "lost", deliveredSeq: 102 });
    await client.leaveRoom({ room, member: "erin" });
    for (const seq of [5, 70]) await client.deleteMessage({ room, seq });
    await client.eraseMessages({ room, seqs: [10, 80] });
    await client.trimRoom({ room, throughSeq: 60 });
    if (room === "team/compacted") await client.compact();
  }
  await client.forgetDevice({ member: "dan", device: "lost" });
  for (const room of [...SMALL_ROOMS, "team/gone"]) {
    await client.openRoom({ room });
    await client.append(note(room, 1));
  }

  await drain(chat, GROUP);
  await client.append(note(SMALL_ROOMS[0], 2));
  await client.deleteMessage({ room: "team/compacted", seq: 71 });
  await client.destroyRoom({ room: "team/gone" });
}

/** It changes the store, which must have been given UNFINISHED_JOB and be served with allow_erase. */
export async function expectContents({ chat, client }, destroyedHeadSeq = 1) {
  for (const room of ["team/compacted", "team/uncompacted"]) {
    await expect
      .poll(async () => (await client.fetch({ room, afterSeq: 102 })).messages)
      .toMatchObject([{ seq: 103, sender: "", deleted: true }]);
    expect(await client.getRoom({ room })).toMatchObject({
      firstSeq: 61,
      msgsCliff: 500,
      bytesCliff: 50_000,
    });
    expect((await client.fetch({ room, afterSeq: 79, limit: 1 })).messages).toMatchObject([
      { seq: 80, sender: "" },
    ]);
    for (const n of range(1, 100))
      expect(await client.append(note(room, n))).toMatchObject({ seq: n, duplicate: true });
    expect(await firstSeqFor(client, { room, member: "dan", device: "phone" })).toBe(102);
    expect(await firstSeqFor(client, { room, member: "dan", device: "lost" })).toBe(61);
  }
  expect(await all(client.listInbox({ member: "dan" }))).toHaveLength(2);
  expect(await all(client.listInbox({ member: "erin" }))).toEqual([]);

  const events = await drain(chat, GROUP);
  expect(events.sort()).toEqual([
    `${SMALL_ROOMS[0]} 2`,
    "team/compacted deleted 103",
    "team/compacted deleted 71",
    "team/gone destroyed",
    "team/uncompacted deleted 103",
  ]);
  await expect(client.getRoom({ room: "team/gone" })).rejects.toMatchObject({ reason: "ROOM_NOT_FOUND" });
  await client.openRoom({ room: "team/gone" });
  expect(await client.append(note("team/gone", 2))).toMatchObject({ seq: destroyedHeadSeq + 1 });
}

async function firstSeqFor(client, request) {
  for await (const event of client.subscribe(request)) if (event.type === "message") return event.seq;
}
