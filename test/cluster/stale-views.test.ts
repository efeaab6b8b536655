import { expect } from "vitest";
import { appendAll, bodiesOf, follow, message } from "../chat/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { PATIENT, startLinkedReplica, startReplica } from "./support.js";

const room = "lobby";
/** It never asks for news, so all that it has cached goes stale. */
const DEAF = { ...PATIENT, postgres_poll_ms: 600_000 };

/** `near` reaches the database through `link`, and `far` directly. */
async function startPair(scope, nearRows) {
  const { database, link, chat: near } = await startLinkedReplica(scope, nearRows);
  const { chat: far } = await startReplica(scope, database.url, PATIENT);
  return { link, near, far };
}

test("a replica that has heard no news reads and writes the room as it is now", async ({ scope }) => {
  const { near, far } = await startPair(scope, DEAF);
  await far.openRoom({ room });
  const fallBehind = async (count) => {
    await near.getRoom({ room });
    for (const n of range(1, count)) await far.append(message(room, `${n}`));
  };

  await fallBehind(1);
  expect(await bodiesOf(near, room)).toEqual(["1"]);
  await fallBehind(1);
  expect((await near.listRooms()).rooms).toMatchObject([{ name: room, headSeq: 2 }]);
  await fallBehind(1);
  expect((await near.ack({ room, member: "bob", readSeq: 3 })).cursor).toMatchObject({
    readSeq: 3,
    unread: 0,
  });
  await fallBehind(140);
  expect(await near.append(message(room, "late"))).toMatchObject({ seq: 144 });
});

test("a replica that remembers a member's cursor refuses that member once it has left by another", async ({
  scope,
}) => {
  const { near, far } = await startPair(scope, DEAF);
  const asMember = "bob";
  const calls = [
    (room) => near.getRoom({ room, asMember }),
    (room) => near.fetch({ room, asMember }),
    (room) => near.listMembers({ room, asMember }),
    (room) => near.append({ ...message(room, "late"), sender: asMember, asMember }),
    (room) => near.signal({ room, sender: asMember, asMember }),
  ];
  for (const [index, call] of calls.entries()) {
    const room = `room-${index}`;
    await near.openRoom({ room, members: [asMember] });
    await near.append(message(room, "first"));
    await call(room);
    await far.leaveRoom({ room, member: asMember });
    await expect(call(room)).rejects.toMatchObject({ reason: "NOT_A_MEMBER" });
  }
});

test("an append, a join and a receipt that are made while a replica's link is broken reach its subscribers", async ({
  scope,
}) => {
  const { link, near, far } = await startPair(scope, PATIENT);
  await far.openRoom({ room });
  const subscriber = await follow(near.subscribe({ room, member: "bob", withState: true })).caughtUp();
  const inbox = await follow(near.subscribeInbox({ member: "bob" })).caughtUp();

  const writes = (async () => {
    await far.joinRoom({ room, member: "bob" });
    await far.append(message(room, "unannounced"));
    await far.ack({ room, member: "ann", readSeq: 1 });
  })();
  link.beforeRequest = () => writes;
  link.cut().mend();

  await expect.poll(() => [subscriber.seqs(), inbox.seqs()]).toEqual([[1], [1]]);
  await expect
    .poll(() => subscriber.frames.flatMap(({ cursors }) => cursors))
    .toContainEqual(expect.objectContaining({ member: "ann", readSeq: 1 }));
});

test("lists take a few requests however many rooms there are, and miss no change of another replica's", async ({
  scope,
}) => {
  // The cache holds far fewer than 500 rooms.
  const { link, near, far } = await startPair(scope, { ...DEAF, cache_bytes_max: 100_000 });
  const member = "bob";
  const rooms = range(101, 600).map((n) => `room-${n}`);
  for (let at = 0; at < rooms.length; at += 100)
    await Promise.all(rooms.slice(at, at + 100).map((room) => far.openRoom({ room, members: [member] })));
  await appendAll(
    far,
    rooms.map((room) => message(room, "hello")),
  );
  const conversations = async () => (await near.listConversations({ member, pageSize: 20 })).conversations;
  await conversations();
  let requests = 0;
  link.beforeRequest = () => requests++;

  await far.append(message(rooms[250], "news"));
  const newest = await conversations();
  expect(newest).toHaveLength(20);
  expect(newest[0]).toMatchObject({ room: { name: rooms[250] }, cursor: { badge: 2 } });
  expect(requests).toBeLessThan(50);

  requests = 0;
  const first = await near.listInbox({ member, pageSize: 50 });
  const second = await near.listInbox({ member, pageSize: 50, pageToken: first.nextPageToken });
  expect(requests).toBeLessThan(50);

  await far.openRoom({ room: "spare", members: [member] });
  await far.append(message(rooms[100], "new"));
  const { cursors } = await near.listInbox({ member, pageSize: 500, pageToken: second.nextPageToken });
  expect(cursors.map(({ room }) => room)).toEqual([...rooms.slice(100), "spare"]);
  expect(cursors[0].unread).toBe(2);
  await far.leaveRoom({ room: rooms[0], member });
  expect((await near.listInbox({ member, pageSize: 1 })).cursors).toMatchObject([{ room: rooms[1] }]);
});
