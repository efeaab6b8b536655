import { expect } from "vitest";
import { appendAll, exportText, fetchAll, follow, importText, message, startChat } from "../chat/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { idOf } from "./fault/chat/history.js";
import { Random } from "./fault/random.js";
import { useReplicas } from "./shared-cluster.js";

const MIB = 1024 * 1024;
const chats = useReplicas();

test("joins, appends and deletes on one replica reach subscribers on the other", async () => {
  const [here, there] = chats;
  const [room, member] = ["pushed", "bob"];
  await here.openRoom({ room });
  await here.append(message(room, "before"));
  const subscriber = await follow(there.subscribe({ room, member })).caughtUp();
  const inbox = await follow(there.subscribeInbox({ member })).caughtUp();

  await here.joinRoom({ room, member });
  await expect.poll(() => inbox.seqs(room)).toEqual([1]);
  await here.append(message(room, "after"));
  await expect.poll(() => [subscriber.seqs(), inbox.seqs()]).toEqual([range(1, 2), range(1, 2)]);
  await here.deleteMessage({ room, seq: 1 });
  await expect.poll(() => [subscriber.deletedSeqs(), inbox.deletedSeqs()]).toEqual([[1], [1]]);
});

test("each kind of read sees a write that the other replica has just acknowledged", async () => {
  for (const n of range(1, 10)) {
    const [here, there] = n % 2 ? chats : chats.toReversed();
    const [room, member] = [`fresh ${n}.`, `reader ${n}`];
    await expect(there.getRoom({ room })).rejects.toMatchObject({ reason: "ROOM_NOT_FOUND" });
    await here.openRoom({ room });
    expect((await there.listRooms({ prefix: room })).rooms).toHaveLength(1);
    await here.append(message(room, "hello"));
    expect((await there.fetch({ room })).messages).toHaveLength(1);
    await here.joinRoom({ room, member });
    expect((await there.listInbox({ member })).cursors).toMatchObject([{ room, unread: 1 }]);
    await here.closeRoom({ room });
    await expect(there.append(message(room, "late"))).rejects.toMatchObject({ reason: "ROOM_CLOSED" });
    await here.reopenRoom({ room });
    expect(await there.append(message(room, "again"))).toMatchObject({ seq: 2 });
  }
});

test("bodies from none to 1 MiB come back whole from the other replica", async () => {
  const room = "large";
  const random = new Random(1, room);
  const bodies = [MIB, 0, MIB - 1, MIB / 2 - 64, MIB / 2, MIB].map((size) => random.bytes(size));
  await chats[0].openRoom({ room });
  for (const body of bodies) await chats[0].append(message(room, body));

  expect((await fetchAll(chats[1], room)).map(({ body }) => idOf(body))).toEqual(bodies.map(idOf));
});

test("a room exported from the embedded store imports into the cluster and reads back identical", async ({
  scope,
}) => {
  const { chat: embedded } = await startChat(scope);
  const room = "@zoë:example.org";
  const random = new Random(1, room);
  const appends = range(1, 3000).map((n) =>
    message(room, random.bytes(n % 1000 ? random.below(2000) : MIB), { idempotencyKey: `${n}` }),
  );
  await embedded.openRoom({ room });
  await appendAll(embedded, appends);
  await embedded.joinRoom({ room, member: "auth0|42" });
  await embedded.ack({ room, member: "auth0|42", deliveredSeq: 2000, readSeq: 1000 });
  await embedded.deleteMessage({ room, seq: 1500 });
  await embedded.closeRoom({ room });
  const text = await exportText(embedded, room);

  await importText(chats[0], room, text);
  const there = chats[1];
  const digest = async (chat) =>
    (await fetchAll(chat, room)).map((row) => ({ ...row, body: idOf(row.body) }));
  expect(idOf(await exportText(there, room))).toBe(idOf(text));
  expect(await digest(there)).toEqual(await digest(embedded));
  expect(await there.getRoom({ room })).toEqual(await embedded.getRoom({ room }));
  expect(await there.listInbox({ member: "auth0|42" })).toEqual(
    await embedded.listInbox({ member: "auth0|42" }),
  );
  expect(await there.append(appends[41])).toMatchObject({ seq: 42, duplicate: true });
});
