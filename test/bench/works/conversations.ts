// What timelines, badges and one member's data cost, through the typed client. A timeline's change is an untimed
// reaction, and a plain page's an append. The long room has 1,000,000 messages before its page, and 10,000 more
// reactions to its newest message.

import { all } from "../../client/support.js";
import { bodyOf, compare, drive, elapsedMs, expect, median, roomsOf } from "../measure.js";
import { BACK_ENDS, onBothStores } from "../stores/postroom.js";

const PAGE = 50;
const REACTIONS = 20;
const REPLIES = 5;
const BODIES = [..."👍👎😀😂😮😢🎉🔥👀✅❌🙏💯🚀🤔👏💡📌⭐🍕"];
const ROOMY = { rows: { room_msgs_cliff: 2_000_000, allow_erase: true } };
/** A prime, so that steps of it visit every room. */
const STRIDE = 7919;

const times = (count, work) => drive({ inFlight: 800, count }, work);
const send = (chat, room, more) => chat.append({ room, kind: 1, sender: "alice", body: bodyOf(0), ...more });
/** Autovacuum would do this at a time of its own, and so perhaps for only one of the stores. */
const analyze = ({ database }) => database?.primary.query("analyze");

/** Gives a probe: the median time of `call`, with an untimed `before` ahead of each. */
function timed(count, before, call) {
  let visits = 0;
  return async () => {
    const samples = [];
    for (let n = 0; n < count; n++) {
      await before(++visits);
      samples.push(await elapsedMs(() => call(visits)));
    }
    return median(samples);
  };
}

/** Adds a page of messages to a room, each with its reactions, its replies and an edit. Gives the last one's seq. */
async function addBusyPage(chat, room, bodies) {
  let seq = 0;
  for (let n = 0; n < PAGE; n++) {
    ({ seq } = await send(chat, room, { body: bodyOf(n) }));
    await Promise.all([
      times(REACTIONS, (m) =>
        send(chat, room, { sender: `member-${m}`, body: BODIES[m % bodies], reactsToSeq: seq }),
      ),
      times(REPLIES, (m) => send(chat, room, { sender: `member-${m}`, parentSeq: seq })),
      send(chat, room, { body: bodyOf(n + 1), replacesSeq: seq }),
    ]);
  }
  return seq;
}

async function timelines(scope, { rounds, calls, growthDivisor }, backEnd) {
  const store = await BACK_ENDS[backEnd](scope, ROOMY);
  const { chat } = store;
  const [size, crowd] = [1_000_000 / growthDivisor, 10_000 / growthDivisor];
  for (const room of ["plain", "busy", "varied", "long"])
    await chat.openRoom({ room, members: ["member-0"] });
  await times(PAGE, () => send(chat, "plain"));
  await addBusyPage(chat, "busy", 4);
  await addBusyPage(chat, "varied", REACTIONS);
  await times(size, (n) => send(chat, "long", { body: bodyOf(n).subarray(0, 32) }));
  const reactsToSeq = await addBusyPage(chat, "long", 4);
  await times(crowd, (n) => send(chat, "long", { sender: `fan-${n}`, body: BODIES[n % 4], reactsToSeq }));
  await analyze(store);

  const read = (room) => async () => {
    const timeline = room !== "plain";
    const request = { room, timeline, limit: PAGE, newestFirst: true, asMember: "member-0" };
    const { messages } = await chat.fetch(request);
    expect("the length of a page", messages.length, PAGE);
    const { replyCount, reactions } = messages[PAGE - 1];
    expect("the count of replies", replyCount, timeline ? REPLIES : 0);
    expect(
      "the count of reactions",
      reactions.reduce((sum, { count }) => sum + count, 0),
      timeline ? REACTIONS : 0,
    );
  };
  const again = (room) => timed(calls / 10, () => {}, read(room));
  let visitors = 0;
  const changed = (room) => {
    let newest;
    const change = async () => {
      if (room === "plain") return send(chat, room);
      newest ??= (await chat.fetch({ room, timeline: true, limit: 1, newestFirst: true })).messages[0].seq;
      return send(chat, room, { sender: `visitor-${visitors++}`, body: BODIES[0], reactsToSeq: newest });
    };
    return timed(calls / 10, change, read(room));
  };
  const plain = { against: "a plain page", ratioMax: 2 };
  const short = { against: "the short room", ratioMax: 1.5 };
  return [
    await compare(rounds, { figure: "a page read again, ms", ...plain }, again("plain"), again("busy")),
    await compare(rounds, { figure: "after a change, ms", ...plain }, changed("plain"), changed("busy")),
    await compare(
      rounds,
      { figure: "and of 20 bodies each, ms", ...plain },
      changed("plain"),
      changed("varied"),
    ),
    await compare(rounds, { figure: "in the long room, ms", ...short }, changed("busy"), changed("long")),
  ];
}

async function badges(scope, { rounds, calls, growthDivisor }, backEnd) {
  const store = await BACK_ENDS[backEnd](scope);
  const { chat } = store;
  const [rooms, unread, firstCounts] = [roomsOf(1000 / growthDivisor), 10, 5];
  const members = ["bob", ...roomsOf(firstCounts * (rounds + 1), "member")];
  await times(rooms.length, (n) => chat.openRoom({ room: rooms[n], members }));
  await store.fill(rooms, 10 * rooms.length);
  for (const member of members)
    await times(rooms.length, (n) => chat.ack({ room: rooms[n], member, readSeq: n < unread ? 9 : 10 }));
  await analyze(store);

  const badgeOf = async (member) => {
    const [badge] = await chat.getBadges({ members: [member] });
    expect("the count of unread rooms", badge.rooms, unread);
  };
  const roomAt = (visit) => rooms[(visit * STRIDE) % unread];
  const message = (visit) => send(chat, roomAt(visit));
  const getRoom = (before) => timed(calls / 10, before, (visit) => chat.getRoom({ room: roomAt(visit) }));
  const row = (figure) => ({ figure, against: "a GetRoom", ratioMax: 3 });
  const nothing = () => {};
  return [
    await compare(
      rounds,
      row("asked again, ms"),
      getRoom(nothing),
      timed(calls / 10, nothing, () => badgeOf("bob")),
    ),
    await compare(
      rounds,
      row("after a message, ms"),
      getRoom(message),
      timed(calls / 10, message, () => badgeOf("bob")),
    ),
    await compare(
      rounds,
      row("a member's first, ms"),
      getRoom(message),
      timed(firstCounts, message, (visit) => badgeOf(members[visit])),
    ),
  ];
}

/** Each of `people` has sent 20 messages to each of 10 rooms, among `size` rooms of others. */
async function peopleAmong(scope, backEnd, size, people) {
  const store = await BACK_ENDS[backEnd](scope, ROOMY);
  const { chat } = store;
  const others = roomsOf(size, "other");
  await times(size, (n) => chat.openRoom({ room: others[n], members: ["alice", `reader-${n}`] }));
  await store.fill(others, 10 * size);
  for (const sender of people) {
    const own = roomsOf(10, sender);
    await times(own.length, (n) => chat.openRoom({ room: own[n], members: ["alice", sender] }));
    await times(200, (n) => send(chat, own[n % own.length], { sender }));
  }
  await analyze(store);
  const exportOne = async (visit) => {
    const pieces = await all(chat.exportMember({ member: people[visit - 1] }));
    expect("the count of exported messages", pieces.flatMap(({ messages }) => messages).length, 200);
  };
  const eraseOne = async (visit) =>
    expect(
      "the count of erased messages",
      (await chat.eraseMember({ member: people[visit - 1] })).erasedCount,
      200,
    );
  return {
    "ExportMember, ms": timed(5, () => {}, exportOne),
    "EraseMember, ms": timed(5, () => {}, eraseOne),
  };
}

async function oneMember(scope, { rounds, growthDivisor }, backEnd) {
  const size = 2000 / growthDivisor;
  const people = roomsOf(5 * (rounds + 1), "person");
  const small = await peopleAmong(scope, backEnd, size, people);
  const large = await peopleAmong(scope, backEnd, 10 * size, people);
  const rows = [];
  for (const figure in small) {
    const row = { figure, against: `${size.toLocaleString("en")} rooms, a tenth`, ratioMax: 1.5 };
    rows.push(await compare(rounds, row, small[figure], large[figure]));
  }
  return rows;
}

/** Each gives rows in which `measured` is to be at most `ratioMax` times `baseline`. */
export const conversationCosts = [
  ...onBothStores("threads: the timeline", timelines),
  ...onBothStores("threads: GetBadges", badges),
  ...onBothStores("threads: one member", oneMember),
];
