import { expect } from "vitest";
import { test } from "../../../support/test.js";
import { runFaults } from "../run.js";
import { ChatTrial } from "./trial.js";
import { LARGE_BYTES } from "./workload.js";

const seed = Number(process.env.FAULT_SEED ?? 1);

test(`chat-store breaks no promise while replicas, PostgreSQL and links fail (seed ${seed})`, async ({
  scope,
}) => {
  const { history, found, evidenceDir } = await runFaults(scope, ChatTrial, { seed });
  expect(found, `see ${evidenceDir}`).toEqual([]);

  // The run met the cases that the rules are for.
  const { chat, erasure, faults } = history;
  expect(chat.appends.map(({ reason }) => reason)).toEqual(
    expect.arrayContaining(["ROOM_MSGS_CLIFF", "STORE_UNAVAILABLE"]),
  );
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
  expect(erasure.rows.length).toBeGreaterThan(0);
  expect(erasure.scrubbedRooms).toBeGreaterThan(0);
  const { events } = erasure.followers.indexer;
  expect(new Set(events.map(({ type }) => type))).toEqual(
    new Set(["message", "deleted", "trimmed", "destroyed"]),
  );
  expect(new Set(events.map(({ worker }) => worker)).size).toBe(2);

  // The checker would have noticed a loss in this very history.
  const { room, seq } = chat.appends.find(({ outcome }) => outcome === "stored");
  chat.rooms[room].log.splice(seq - 1, 1);
  expect(ChatTrial.violations(history).map(({ rule }) => rule)).toEqual(
    expect.arrayContaining(["lost", "gap", "order"]),
  );
}, 1_200_000);
