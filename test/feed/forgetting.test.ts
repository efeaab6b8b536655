import { describe, expect } from "vitest";
import { editStore } from "../chat/spoil.js";
import { BACK_ENDS, filledRoom, startChat } from "../chat/support.js";
import { chatClient } from "../client/support.js";
import { PATIENT } from "../cluster/support.js";
import { test } from "../support/test.js";
import { drain, groupNamed, startWorker } from "./support.js";

const room = "ann+bob";

/** The kinds of the feed's records that hold the room's name. */
async function recordsWithName({ service, database }) {
  let records;
  if (database) records = await database.query("select key, value::text from postroom.records");
  else {
    await service.child.kill("SIGTERM");
    await editStore(service, (db) => {
      records = [...db.getRange()].map(({ key, value }) => ({ key: `${key}`, value: `${value}` }));
    });
    await service.start();
  }
  return records
    .filter(({ key, value }) => (key + value).includes(room))
    .flatMap(({ key }) => /^R?group\/\w+\/(\w+)/.exec(key)?.[1] ?? []);
}

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("a compaction leaves a destroyed room's name only with a group that has yet to be told", async ({
    scope,
  }) => {
    const running = await startChat(scope, store, { ...PATIENT, allow_erase: true });
    const { chat, service } = running;
    const compact = () => chatClient(scope, { address: service.address }).compact();
    await drain(chat, { group: "older" });
    await filledRoom(chat, room, 2);
    await drain(chat, { group: "never read", fromNow: true });
    await drain(chat, { group: "away" });
    await (await startWorker(chat, { group: "told" }).caughtUp()).leave();
    const worker = await startWorker(chat, { group: "told" }).caughtUp();
    await chat.commitPosition({ group: "told", position: worker.frames[0].position, passOver: true });
    await chat.destroyRoom({ room });
    await expect.poll(worker.events).toContain(`${room} destroyed`);
    await worker.commit();
    await worker.leave();

    await compact();
    expect(await recordsWithName(running)).toEqual(["room"]);
    expect(await drain(chat, { group: "away" })).toEqual([`${room} destroyed`]);
    await compact();
    expect(await recordsWithName(running)).toEqual([]);

    expect(await groupNamed(chat, "told")).toMatchObject({ passedOver: [], passedOverCount: 1 });
    await filledRoom(chat, room, 1);
    for (const group of ["older", "never read", "away", "told"])
      expect(await drain(chat, { group })).toEqual([`${room} 3`]);
  });

  test("a group is told of a destroy though the server died just as it first sent the room", async ({
    scope,
  }) => {
    const { chat, service } = await startChat(scope, store, {
      ...PATIENT,
      allow_erase: true,
      group_lease_ms: 1800,
    });
    await filledRoom(chat, room, 1);
    await new Promise((killed) =>
      startWorker(chat, { group: "g" }).stream.once("data", () => killed(service.child.kill())),
    );
    await service.start();
    await chat.destroyRoom({ room });
    await chatClient(scope, { address: service.address }).compact();

    expect(await drain(chat, { group: "g" })).toEqual([`${room} destroyed`]);
  });
});
