import { expect } from "vitest";
import { bodiesOf, follow, keyed, startChat } from "../chat/support.js";
import { compact } from "../compact/support.js";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { PATIENT } from "./support.js";

const room = "middle";
/** One comes before the damaged room by name, and one after it. */
const SOUND = ["first", "third"];
const CORRUPT = { reason: "STORE_CORRUPT", detail: expect.stringContaining(room) };

test("a room that has lost a row reads as corrupt, leaves the others working, and can be destroyed", async ({
  scope,
}) => {
  const { database, service, chat } = await startChat(scope, "postgres", { ...PATIENT, allow_erase: true });
  for (const name of [room, ...SOUND]) {
    await chat.openRoom({ room: name, members: ["bob"] });
    for (const body of ["1", name, "3"]) await chat.append(keyed(name, body));
  }
  await database.query("delete from postroom.messages where body = $1", [Buffer.from(room)]);
  await service.restart();

  await expect(chat.fetch({ room })).rejects.toMatchObject(CORRUPT);
  expect(await record(chat.exportRoom({ room })).ended).toMatchObject(CORRUPT);
  expect(await record(chat.subscribe({ room, member: "bob" })).ended).toMatchObject(CORRUPT);
  expect(await chat.auditRoom({ room })).toMatchObject({
    ok: false,
    problems: expect.arrayContaining([expect.stringMatching(/\b2\b/)]),
  });

  const inbox = await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
  expect(inbox.frames.filter(({ damage }) => damage)).toMatchObject([{ room }]);
  expect(await chat.health()).toBe("SERVING");
  for (const other of SOUND) {
    expect(inbox.seqs(other)).toEqual([1, 2, 3]);
    await chat.append(keyed(other, "4"));
    expect(await bodiesOf(chat, other)).toEqual(["1", other, "3", "4"]);
    expect(await chat.auditRoom({ room: other })).toEqual({ ok: true, problems: [] });
  }

  await chat.destroyRoom({ room });
  expect(await compact(chat)).toMatchObject({ done: true });
  expect((await chat.listInbox({ member: "bob" })).cursors.map((cursor) => cursor.room)).toEqual(SOUND);
});
