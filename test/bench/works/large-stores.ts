import { randomUUID } from "node:crypto";
import { brokerBin } from "../../support/nats-binary.js";
import { bodyOf, cpuMicros, diskBytes, drive, peakBytes, roomsOf, verify } from "../measure.js";
import { startPostroom } from "../stores/postroom.js";

const INBOX_ROOMS = 2000;
const PAGE_SIZE = 100;
const member = "bob";

const onJetStream = (scope) => startPostroom(scope, { onJetStream: true, bin: brokerBin("newest") });

async function withInbox(scope, roomCount) {
  const store = await onJetStream(scope);
  const rooms = roomsOf(roomCount);
  await store.open(rooms);
  await drive({ inFlight: 200, count: roomCount }, (n) => store.chat.joinRoom({ room: rooms[n], member }));
  return store;
}

/** Takes up to `limit` items, and throws unless there were just `expected`. */
async function take(items, expected, limit = Infinity) {
  let count = 0;
  for await (const _ of items) if (++count === limit) break;
  if (count !== expected) throw new Error(`a list had ${count} of ${expected} items`);
}

/** Probes for a growth. Every room is in one member's inbox. */
export async function filledLists(scope, roomCount, calls) {
  const { chat } = await withInbox(scope, roomCount);
  const pageMs = (list) => async () =>
    (await drive({ inFlight: 1, count: calls / 10 }, () => take(list(), PAGE_SIZE, PAGE_SIZE))).p50Ms;
  return {
    "a ListRooms page of 100, ms": pageMs(() => chat.listRooms({ pageSize: PAGE_SIZE })),
    "a ListInbox page of 100, ms": pageMs(() => chat.listInbox({ member, pageSize: PAGE_SIZE })),
  };
}

/** Counts rooms a second. Nothing is unread, and the replica has used each room before. */
function throughInbox(read) {
  return async (scope, { seconds, growthDivisor }) => {
    const roomCount = INBOX_ROOMS / growthDivisor;
    const { chat } = await withInbox(scope, roomCount);
    await drive({ inFlight: 1, seconds: seconds / 4 }, () => read(chat, roomCount));
    const { perSecond, p50Ms } = await drive({ inFlight: 1, seconds: seconds / 2 }, () =>
      read(chat, roomCount),
    );
    return { perSecond: perSecond * roomCount, p50Ms };
  };
}

async function catchUp(chat) {
  for await (const { type } of chat.inbox({ member })) if (type === "caught_up") return;
}

const listAll = (chat, roomCount) => take(chat.listInbox({ member, pageSize: 1000 }), roomCount);

/** Fills one room with such keys, and then times half as many appends again. An empty key is the client's own. */
function appendingWith(newKey) {
  return async (scope, { backlog }) => {
    const { chat, children, dir, open, read } = await onJetStream(scope);
    await open(["room"]);
    const append = (n) =>
      chat.append({ room: "room", kind: 1, sender: "alice", body: bodyOf(n), idempotencyKey: newKey() });
    await drive({ inFlight: 800, count: backlog }, append);
    const cpuBefore = cpuMicros(...children);
    const { count, ...speed } = await drive({ inFlight: 800, count: backlog / 2 }, (n) =>
      append(backlog + n),
    );
    const cpu = (cpuMicros(...children) - cpuBefore) / count;
    const cost = { cpuMicros: cpu, peakBytes: peakBytes(...children), diskBytes: diskBytes(dir) };
    verify("the room", await read("room"), { count: backlog + count });
    return { ...speed, ...cost };
  };
}

export const largeStoreWorks = [
  {
    title: "on JetStream, an idle inbox of 2,000 rooms",
    contenders: [
      ["Postroom, catching up", throughInbox(catchUp)],
      ["its ListInbox", throughInbox(listAll)],
    ],
    targets: { "its ListInbox": 0.7 },
  },
  {
    title: "on JetStream, keys in a room of 200,000",
    contenders: [
      ["Postroom, random keys", appendingWith(randomUUID)],
      ["ordered keys", appendingWith(() => "")],
    ],
    targets: { "ordered keys": 0.5 },
  },
];
