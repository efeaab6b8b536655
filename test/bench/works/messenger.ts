// What a messenger's calls cost. The conversations are those of a member of 500 rooms with 100 unread messages each,
// listed by plain unary gRPC. The long room has 1,000,000 unread messages of 32 bytes from one sender.

import { ChatStoreService } from "@postroom/contracts/chat";
import { stockClient } from "../../support/stock-client.js";
import { bodyOf, compare, drive, elapsedMs, median, roomsOf } from "../measure.js";
import { BACK_ENDS, onBothStores } from "../stores/postroom.js";

const oneMs = async (count, work) => (await drive({ inFlight: 1, count }, work)).p50Ms;

/** Before each list, one of the rooms gets a message, so that no answer can be kept from the last. */
async function conversations(scope, { rounds, calls }, backEnd) {
  const { service, chat, append } = await BACK_ENDS[backEnd](scope);
  const plain = stockClient(scope, ChatStoreService, service.address);
  const rooms = roomsOf(500);
  const metadata = Buffer.from("A title");
  await drive({ inFlight: 50, count: rooms.length }, (n) =>
    chat.openRoom({ room: rooms[n], members: ["alice", "bob"], metadata }),
  );
  await drive({ inFlight: 800, count: rooms.length * 100 }, (n) =>
    append(rooms[n % rooms.length], bodyOf(n)),
  );
  const afterAppends = (call) => async () => {
    const times = [];
    for (let n = 0; n < calls / 10; n++) {
      const room = rooms[(n * 7919) % rooms.length];
      await append(room, bodyOf(n));
      times.push(await elapsedMs(() => call(room)));
    }
    return median(times);
  };
  const list = async (latest) => {
    const { conversations: page } = await plain.listConversations({ member: "bob", pageSize: 20 });
    if (page.length !== 20 || !page.some(({ room }) => room.name === latest))
      throw new Error("the list is wrong");
  };
  const row = {
    figure: "the first 20 of 500, ms",
    against: "a GetRoom",
    ratioMax: backEnd === "embedded" ? 10 : 20,
  };
  return [
    await compare(
      rounds,
      row,
      afterAppends((room) => plain.getRoom({ room })),
      afterAppends(list),
    ),
  ];
}

/** Alice sent every message, so her badge must look past all of them, while Bob's stops at badge_max. */
async function longRoom(scope, count, calls, backEnd) {
  const { chat, open, append } = await BACK_ENDS[backEnd](scope);
  await open(["room"]);
  const marks = [];
  await drive({ inFlight: 2000, count }, async (n) => {
    const { epochMs } = await append("room", bodyOf(n).subarray(0, 32));
    if (n % (count / 1000) === 0) marks.push(epochMs);
  });
  const badgeOf = (member, expected) => () =>
    oneMs(calls, async () => {
      const { cursor } = await chat.ack({ room: "room", member });
      if (cursor.badge !== expected) throw new Error(`the badge of ${member} is ${cursor.badge}`);
    });
  return {
    "a reader's badge, ms": badgeOf("bob", 999),
    "the sender's badge, ms": badgeOf("alice", 0),
    "a seek by time, ms": () =>
      oneMs(calls, async (n) => {
        const sinceMs = marks[(n * 7919) % marks.length];
        const { messages } = await chat.fetch({ room: "room", sinceMs, limit: 1 });
        if (messages[0].epochMs !== sinceMs) throw new Error("a seek found the wrong message");
      }),
  };
}

async function longRooms(scope, { rounds, calls, growthDivisor }, backEnd) {
  const size = 100_000 / growthDivisor;
  const small = await longRoom(scope, size, calls / 4, backEnd);
  const large = await longRoom(scope, 10 * size, calls / 4, backEnd);
  const rows = [];
  for (const figure in small) {
    const row = { figure, against: `${size.toLocaleString("en")} messages, a tenth`, ratioMax: 1.5 };
    rows.push(await compare(rounds, row, small[figure], large[figure]));
  }
  return rows;
}

/** Every member marks the room read, 256 at a time, and every subscriber must learn of each. */
async function receipts(scope, { growthDivisor }, backEnd) {
  const { service, chat, open, append } = await BACK_ENDS[backEnd](scope);
  const members = roomsOf(10_000 / growthDivisor, "member");
  const everyMember = (call) => drive({ inFlight: 256, count: members.length }, (n) => call(members[n]));
  await open(["room"]);
  await everyMember((member) => chat.joinRoom({ room: "room", member }));
  await append("room", bodyOf(0));
  const plain = stockClient(scope, ChatStoreService, service.address);
  const subscribe = (member) =>
    new Promise((caughtUp, fail) => {
      const stream = plain.subscribe({ room: "room", member, withState: true }).on("error", fail);
      const unread = new Set(members);
      let frames = 0;
      const finished = new Promise((finish) => {
        stream.on("data", (frame) => {
          frames = frame.caughtUp ? 0 : frames + 1;
          if (frame.caughtUp) caughtUp({ finished });
          for (const cursor of frame.cursors) if (cursor.readSeq === 1) unread.delete(cursor.member);
          if (unread.size === 0) finish(frames);
        });
      });
    });
  const subscribers = await Promise.all(members.slice(0, 100).map(subscribe));
  await everyMember((member) => chat.ack({ room: "room", member, readSeq: 1 }));
  const measured = Math.max(...(await Promise.all(subscribers.map(({ finished }) => finished))));
  const figure = "most frames to one of 100 subscribers";
  return [{ figure, against: "one a receipt", baseline: members.length, measured, ratioMax: 0.1 }];
}

/** Each gives rows in which `measured` is to be at most `ratioMax` times `baseline`. */
export const messengerCosts = [
  ...onBothStores("messenger: conversations", conversations),
  ...onBothStores("messenger: a long room", longRooms),
  ...onBothStores("messenger: receipts", receipts),
];
