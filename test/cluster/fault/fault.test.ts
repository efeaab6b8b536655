import { expect } from "vitest";
import { test } from "../../support/test.js";
import { LARGE_BYTES } from "./chat/workload.js";
import { violations } from "./checker.js";
import { runFaults } from "./run.js";

const seed = Number(process.env.FAULT_SEED ?? 1);

test(`no promise is broken while replicas, brokers and links fail (seed ${seed})`, async ({ scope }) => {
  const { history, found, evidenceDir } = await runFaults(scope, { seed, rounds: 1 });
  expect(found, `see ${evidenceDir}`).toEqual([]);

  // The run met the cases that the rules are for.
  const { chat, erasure, board, faults } = history;
  expect(chat.appends.map(({ reason }) => reason)).toContain("ROOM_MSGS_CLIFF");
  expect(chat.cursors.some(({ asked, readSeq }) => asked.readSeq > 0 && asked.readSeq < readSeq)).toBe(true);
  const large = chat.appends.filter(({ bytes }) => bytes === LARGE_BYTES);
  for (const { name, chatTick } of faults) {
    expect(
      large.some(({ start, end }) => start < chatTick && chatTick < end),
      `a large body is in flight at "${name}"`,
    ).toBe(true);
  }
  expect(new Set(erasure.removals.map(({ how }) => how))).toEqual(
    new Set(["trim", "erase", "erase member", "destroy"]),
  );
  expect(erasure.scrubbedRooms).toBeGreaterThan(0);
  const { events } = erasure.followers.indexer;
  expect(new Set(events.map(({ type }) => type))).toEqual(
    new Set(["message", "deleted", "trimmed", "destroyed"]),
  );
  expect(new Set(events.map(({ worker }) => worker)).size).toBe(2);
  expect(board.posts.some(({ attempts, ordinal }) => attempts > 1 && ordinal)).toBe(true);
  expect(board.published.some(({ healthy }) => healthy)).toBe(true);
  expect(board.watches.some(({ afterOrdinal }) => afterOrdinal > 0)).toBe(true);

  // The checker would have noticed a loss in this very history.
  const { room, seq } = chat.appends.find(({ outcome }) => outcome === "stored");
  chat.rooms[room].log.splice(seq - 1, 1);
  board.lists[0].splice(board.posts.find(({ ordinal }) => ordinal).ordinal - 1, 1);
  expect(violations(history).map(({ rule }) => rule)).toEqual(
    expect.arrayContaining(["lost", "gap", "order", "post lost", "replicas", "watcher"]),
  );
}, 1_200_000);
