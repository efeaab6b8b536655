import { expect } from "vitest";
import { PATIENT, startReplica } from "../cluster/support.js";
import { startNats } from "../support/nats-server.js";
import { test } from "../support/test.js";
import { appendToEach, drain, groupNamed, messagesOf, openRooms, startWorker } from "./support.js";

test("groups follow rooms into shards that are added while they work, or while they are away", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const { chat: before } = await startReplica(scope, broker.url, PATIENT);
  const oldRooms = await openRooms(before, "old ", 5);
  await appendToEach(before, oldRooms);
  await drain(before, { group: "away" });
  const working = await startWorker(before, { group: "working", fromNow: true }).caughtUp();

  const { chat: after } = await startReplica(scope, broker.url, { ...PATIENT, shards: 3 });
  const newRooms = await openRooms(after, "new ", 30);
  await appendToEach(after, [...oldRooms, ...newRooms]);
  const owed = [...messagesOf(oldRooms, 2), ...messagesOf(newRooms, 1)].sort();
  await expect.poll(() => working.events().sort()).toEqual(owed);
  await working.commit();
  await working.leave();
  expect(await groupNamed(after, "away")).toMatchObject({ lag: owed.length });
  expect((await drain(after, { group: "away" })).sort()).toEqual(owed);

  await appendToEach(before, newRooms);
  for (const group of ["away", "working"])
    expect((await drain(after, { group })).sort()).toEqual(messagesOf(newRooms, 2).sort());
});
