import { describe, expect } from "vitest";
import { editStore, spoilEntries } from "../chat/spoil.js";
import { BACK_ENDS, exportText, filledRoom, importText, message, startChat } from "../chat/support.js";
import { brief, chatClient, follow } from "../client/support.js";
import { PATIENT } from "../cluster/support.js";
import { test } from "../support/test.js";
import { appendToEach, drain, groupNamed, messagesOf, openRooms, startWorker } from "./support.js";

const GROUP = { group: "g" };

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("a commit outlives a stop and a kill, and what was not committed comes again", async ({ scope }) => {
    const { chat, service } = await startChat(scope, store, {
      ...PATIENT,
      group_lease_ms: 1800,
      journal_bytes_max: 4000,
    });
    const rooms = (await openRooms(chat, "r", 30)).sort();
    await appendToEach(chat, rooms);
    await drain(chat, GROUP);
    for (const [round, signal] of ["SIGTERM", "SIGKILL"].entries()) {
      await appendToEach(chat, rooms.slice(0, 20));
      const worker = await startWorker(chat, GROUP).caughtUp();
      const committed = worker.frames.slice(0, 5);
      await worker.commit(committed.at(-1));
      await service.restart(signal);
      expect(await groupNamed(chat, "g")).toMatchObject({ lag: 15 });
      const owed = rooms.slice(0, 20).filter((name) => !committed.some(({ room }) => room === name));
      expect(await drain(chat, GROUP)).toEqual(messagesOf(owed, round + 2));
    }

    const { seen } = follow(chatClient(scope, { address: service.address }).consume(GROUP));
    await expect.poll(() => brief(seen)).toEqual(["caught_up"]);
    await service.restart("SIGKILL");
    await filledRoom(chat, "later", 1);
    await expect.poll(() => brief(seen)).toEqual(["caught_up", "message later 1"]);
  });
});

test("a room that was imported just before a kill reaches a group", async ({ scope }) => {
  const { chat, service } = await startChat(scope);
  await filledRoom(chat, "original", 1);
  await service.restart("SIGTERM");
  await drain(chat, GROUP);
  await importText(chat, "copy", await exportText(chat, "original"));
  await service.restart("SIGKILL");
  expect(await drain(chat, GROUP)).toEqual(["copy 1"]);
});

test("a damaged room is reported and holds up no other, and a damaged message is passed over", async ({
  scope,
}) => {
  const { chat, service } = await startChat(scope);
  for (const room of ["counters", "row", "sound"]) await filledRoom(chat, room, 1);
  await chat.append(message("row", "to be spoilt"));
  await service.child.kill("SIGTERM");
  await spoilEntries(service, "counters", "h");
  await editStore(service, (db) => {
    const { key, value } = [...db.getRange()].find((entry) => entry.value.includes("to be spoilt"));
    db.putSync(key, Buffer.from(value.toString("latin1").replace("to be spoilt", "is now wrong"), "latin1"));
  });
  await service.start();
  await chat.append(message("row", "3"));
  expect(await drain(chat, GROUP)).toEqual([
    "counters damaged 0",
    "row 1",
    "row damaged 2",
    "row 3",
    "sound 1",
  ]);
  expect(await drain(chat, GROUP)).toEqual(["counters damaged 0"]);
});
