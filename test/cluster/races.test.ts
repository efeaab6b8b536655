import { expect, test } from "vitest";
import { fetchAll, message } from "../chat/support.js";
import { range } from "../support/range.js";
import { useReplicas } from "./shared-cluster.js";

const [MSGS_CLIFF, BYTES_CLIFF] = [400, 10_000];
const chats = useReplicas({ room_msgs_cliff: MSGS_CLIFF, room_bytes_cliff: BYTES_CLIFF });

const outcomeOf = (call) => call.catch((error) => error);

/** `writers` loops on each replica append until one is refused. Gives what was stored, and the refusals. */
async function fill(room, writers, bodyOf) {
  await chats[0].openRoom({ room });
  const stored = [];
  const write = async (replica, writer) => {
    for (let n = 0; ; n++) {
      const body = bodyOf(`${replica}.${writer}.${n}`);
      const { seq, reason } = await outcomeOf(chats[replica].append(message(room, body)));
      if (!seq) return reason;
      stored.push({ seq, body, replica });
    }
  };
  const reasons = await Promise.all(
    [0, 1].flatMap((replica) => range(1, writers).map((n) => write(replica, n))),
  );
  return { stored: stored.sort((a, b) => a.seq - b.seq), reasons: new Set(reasons) };
}

test("each seq has one winner, the count budget is met exactly, and neither replica starves", async () => {
  const room = "by count";
  const { stored, reasons } = await fill(room, 4, (label) => label);

  expect(reasons).toEqual(new Set(["ROOM_MSGS_CLIFF"]));
  expect(stored.map(({ seq }) => seq)).toEqual(range(1, MSGS_CLIFF));
  for (const [index, chat] of chats.entries()) {
    expect((await fetchAll(chat, room)).map(({ body }) => `${body}`)).toEqual(stored.map(({ body }) => body));
    expect(stored.filter(({ replica }) => replica === index).length).toBeGreaterThan(MSGS_CLIFF / 10);
  }
  expect(await chats[1].auditRoom({ room })).toEqual({ ok: true, problems: [] });
});

test("the byte budget is met exactly", async () => {
  const room = "by bytes";
  const { stored, reasons } = await fill(room, 8, (label) => label.padEnd(100));

  expect(reasons).toEqual(new Set(["ROOM_BYTES_CLIFF"]));
  expect(stored).toHaveLength(BYTES_CLIFF / 100);
  expect((await chats[1].getRoom({ room })).room).toMatchObject({ bodyBytes: BYTES_CLIFF });
});

test("a key sent to both replicas at once stores one message", async () => {
  const room = "keys";
  await chats[0].openRoom({ room });
  const keyed = (n) => message(room, `${n}`, { idempotencyKey: `${(n * 37) % 101}` });
  for (const n of range(1, 80)) {
    const answers = await Promise.all(chats.map((chat) => chat.append(keyed(n))));
    expect(answers.map(({ seq }) => seq)).toEqual([n, n]);
    expect(answers.filter(({ duplicate }) => duplicate)).toHaveLength(1);
  }
  for (const chat of chats) {
    const repeats = await Promise.all(range(1, 80).map((n) => chat.append(keyed(n))));
    expect(repeats).toMatchObject(range(1, 80).map((seq) => ({ seq, duplicate: true })));
    await expect(chat.append({ ...keyed(1), kind: 2 })).rejects.toMatchObject({ reason: "KEY_REUSED" });
  }
});

test("a room opened on both at once is created once, and one append wins an expected_head", async () => {
  for (const room of range(1, 20).map((n) => `opened ${n}`)) {
    const opens = await Promise.all(chats.map((chat) => outcomeOf(chat.openRoom({ room }))));
    expect(opens.map(({ reason }) => reason).sort()).toEqual(["ROOM_EXISTS", undefined]);
    const first = message(room, "first", { expectedHead: 0 });
    const appends = await Promise.all(chats.map((chat) => outcomeOf(chat.append(first))));
    expect(appends.map(({ reason }) => reason).sort()).toEqual(["CHAT_RETRY", undefined]);
  }
});

test("of two acks that race, the higher holds on both replicas", async () => {
  const [room, member] = ["receipts", "bob"];
  await chats[0].openRoom({ room });
  await Promise.all(range(1, 80).map((n) => chats[0].append(message(room, `${n}`))));
  for (const n of range(1, 40)) {
    const [high, low] = n % 2 ? chats : chats.toReversed();
    await Promise.all([
      high.ack({ room, member, readSeq: 2 * n }),
      low.ack({ room, member, readSeq: 2 * n - 1 }),
    ]);
    const stale = await low.ack({ room, member, readSeq: 1 });
    expect(stale).toMatchObject({ advanced: false, cursor: { deliveredSeq: 2 * n, readSeq: 2 * n } });
  }
});

test("a join that races a leave lists the room in the inbox exactly when the member is in it", async () => {
  const place = { room: "door", member: "dora" };
  await chats[0].openRoom(place);
  for (const n of range(1, 30)) {
    const [joining, leaving] = n % 2 ? chats : chats.toReversed();
    await joining.joinRoom(place);
    await Promise.all([leaving.leaveRoom(place), n % 3 && joining.joinRoom(place)]);
    if (n % 5 === 0) await joining.joinRoom(place);
    expect((await leaving.listInbox(place)).cursors).toEqual((await joining.listMembers(place)).cursors);
  }
});

test("rooms that racing replicas open are listed in order, page by page", async () => {
  const rooms = ["listed", ...range(100, 219).map((n) => `listed ${n}`), "listeds"];
  await Promise.all(rooms.map((room, n) => chats[n % 2].openRoom({ room })));
  const listAll = async (request, pageToken = "") => {
    const page = await chats[0].listRooms({ ...request, pageToken });
    const rest = page.nextPageToken ? await listAll(request, page.nextPageToken) : [];
    return [...page.rooms.map(({ name }) => name), ...rest];
  };

  expect(await listAll({ pageSize: 25, prefix: "listed" })).toEqual(rooms);
  expect(await listAll({ pageSize: 1, prefix: "listed 21" })).toEqual(rooms.slice(111, 121));
  expect(await listAll({ prefix: "listeds" })).toEqual(["listeds"]);
});
