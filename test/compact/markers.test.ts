import { seal, unseal } from "@postroom/chat-store/storage/embedded/layout/table";
import { expect } from "vitest";
import { editStore, spoilEntries } from "../chat/spoil.js";
import { appendAll, message } from "../chat/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { compact, expectSound, SECRET, secretsIn, startStore } from "./support.js";

const room = `${SECRET}Room`;

/** Format 2 kept a marker among the rooms, with no head and no keys, and ranked no room. */
function asFormat2(db) {
  const [from, to] = [`m${room}`, `h${room}`];
  const { tableId, keysId, state } = JSON.parse(
    unseal(room, { key: from, value: db.get(Buffer.from(from)) }),
  );
  const { headSeq, firstSeq, openedSeq, keySalt, ...older } = state;
  db.putSync(Buffer.from(to), seal(to, JSON.stringify({ tableId, greatestKey: "", state: older })));
  db.putSync(Buffer.from(`x${keysId}`), Buffer.alloc(0));
  const ranks = db.getKeys({ start: Buffer.from("a"), end: Buffer.from("b") });
  for (const key of [from, "U", ...ranks]) db.removeSync(Buffer.from(key));
}

test("a marker of format 2 loses its name too, and that format's rooms are ranked", async ({ scope }) => {
  const store = await startStore(scope, "embedded");
  const { chat, service } = store;
  await Promise.all(range(1, 300).map((n) => chat.openRoom({ room: `r${n}`, members: ["bob"] })));
  await chat.openRoom({ room });
  await chat.append(message(room, "old", { idempotencyKey: SECRET }));
  await chat.destroyRoom({ room });
  const before = await chat.listConversations({ member: "bob", pageSize: 5 });
  await service.child.kill("SIGTERM");
  await editStore(service, asFormat2);
  await service.start();

  expect(await chat.listConversations({ member: "bob", pageSize: 5 })).toEqual(before);
  expect((await chat.listRooms({ pageSize: 1 })).rooms).toMatchObject([{ name: "r1" }]);
  await compact(chat);
  expect(await secretsIn(store)).toEqual([]);
  expect((await chat.destroyRoom({ room })).room).toBeFalsy();
  await chat.openRoom({ room });
  expect(await chat.append(message(room, "new"))).toMatchObject({ seq: 1 });
});

test.for([
  ["key index", "K", 1],
  ["cursors", "c"],
])("a room with damaged %s leaves no trace once it is destroyed", async ([, letter, at], { scope }) => {
  const store = await startStore(scope, "embedded");
  const { chat, service } = store;
  const keyed = (idempotencyKey) => message(room, "text", { idempotencyKey });
  await chat.openRoom({ room, members: [`${SECRET}Member`] });
  await appendAll(
    chat,
    range(1, 5).map((n) => keyed(`${SECRET}${n}`)),
  );
  await service.child.kill("SIGTERM");
  await spoilEntries(service, room, letter, at);
  await service.start();

  await chat.destroyRoom({ room });
  await compact(chat);
  expect(await secretsIn(store)).toEqual([]);
  await chat.openRoom({ room });
  expect(await chat.append(keyed("A"))).toMatchObject({ seq: 6 });
  await expectSound(chat, [room]);
});
