import { expect, test } from "vitest";
import { emptyRoom } from "../../../rules/room-state.js";
import { decodeBatch, encodeBatch } from "./batch.js";
import { toCommit } from "./commit.js";

const change = { room: "zoë", state: emptyRoom(0), messages: [], cursors: [], tombstones: [] };

test("every counter of a room, and all else in a commit, comes back from a batch", () => {
  const counters = Object.entries(emptyRoom(0)).map(([name, zero], index) => [
    name,
    zero === false ? true : Number.MAX_SAFE_INTEGER - index,
  ]);
  const state = Object.fromEntries(counters);
  const commits = [
    { ...change, state, details: { metadata: "AAE=" } },
    change,
    {
      ...change,
      messages: [
        {
          seq: state.headSeq,
          epochMs: 1,
          kind: 1,
          sender: "a",
          body: Buffer.from("b"),
          key: "k",
          mentions: [],
        },
      ],
      state,
      cursors: [{ member: "m", deliveredSeq: 2, readSeq: 1, joined: true }],
      tombstones: [{ seq: 1, headSeq: 2, index: 0 }],
    },
  ].map((one) => toCommit(one));
  const batch = encodeBatch(commits, 7);
  expect(decodeBatch(batch, 7)).toEqual({ commits, size: batch.length, rowsIntact: true });
});

test("a batch is not read at another place, or as one of format 1", () => {
  const batch = encodeBatch([toCommit(change)], 7);
  expect(decodeBatch(batch, 8)).toBeUndefined();
  batch.write("c", 3);
  expect(decodeBatch(batch, 7)).toBeUndefined();
});
