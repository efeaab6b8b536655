import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../../../../../test/support/test.js";
import { emptyRoom } from "../../rules/room-state.js";
import { Journal } from "./journal.js";
import { toCommit } from "./layout/commit.js";

/** A journal of three flushes, and where each ends. */
async function written(scope) {
  const folder = scope.tempDir();
  const journal = new Journal(folder, 1);
  const ends = [];
  for (const seq of [1, 2, 3]) {
    const messages = [
      { seq, epochMs: 1, kind: 1, sender: "a", body: Buffer.from("body"), key: `k${seq}`, mentions: [] },
    ];
    const state = { ...emptyRoom(0), version: seq, headSeq: seq };
    await journal.append([
      toCommit({ room: "r", state, messages, cursors: [], tombstones: [], joinedOrLeft: [] }),
    ]);
    ends.push(journal.size);
  }
  journal.rotate();
  const file = join(folder, "journal-1");
  const versionsAfter = (bytes) => {
    writeFileSync(file, bytes);
    return [...new Journal(folder, 1).replay()]
      .flatMap(({ commits }) => commits)
      .map(({ state }) => state.version);
  };
  return { ends, bytes: readFileSync(file).subarray(0, ends[2] + 100), versionsAfter };
}

test("a write torn at any byte is dropped, and those before it are kept", async ({ scope }) => {
  const { ends, bytes, versionsAfter } = await written(scope);
  for (let tear = ends[1]; tear < ends[2]; tear++) {
    expect(versionsAfter(bytes.subarray(0, tear))).toEqual([1, 2]);
    expect(versionsAfter(Buffer.from(bytes).fill(0, tear))).toEqual([1, 2]);
  }
  expect(versionsAfter(bytes.subarray(0, ends[2]))).toEqual([1, 2, 3]);
});

test("damage to an acknowledged write is never taken for a torn one", async ({ scope }) => {
  const { ends, bytes, versionsAfter } = await written(scope);
  for (let at = 0; at < ends[2]; at++) {
    const damaged = Buffer.from(bytes);
    damaged[at] ^= 0x40;
    const outcome = await Promise.resolve(damaged)
      .then(versionsAfter)
      .then(String, ({ message }) => message);
    expect(outcome).toMatch(/^1,2,3$|^STORE_CORRUPT: .*journal-1 is damaged at byte/);
  }
});
