// What a call costs in a store of ten times the size. Calls are timed one at a time. The heap is read after a garbage
// collection, in the process that took the writes.

import { BoardClient } from "postroom";
import { COLLECT_ON_SIGNAL, heapBytes } from "../../support/heap.js";
import { BODY_BYTES, bodyOf, diskBytes, drive, elapsedMs, median, roomsOf } from "../measure.js";
import { BACK_ENDS, startPostroom } from "../stores/postroom.js";
import { postOf, startBoard } from "./board.js";
import { resumingGroup } from "./feed.js";

const GROWTH_MAX = 1.5;
const DISK_PER_BODY_BYTE_MAX = 2;

const oneMs = async (count, work) => (await drive({ inFlight: 1, count }, work)).p50Ms;

/** A filled chat-store, as probes: each gives one figure for one round. */
async function filledChat(scope, roomCount, perRoom, calls) {
  const { service, chat, dir, open, append } = await startPostroom(scope, { nodeArgs: COLLECT_ON_SIGNAL });
  const rooms = roomsOf(roomCount);
  const roomOf = (n) => rooms[(n * 7919) % roomCount];
  await open(rooms);
  await drive({ inFlight: 800, count: roomCount * perRoom }, (n) => append(rooms[n % roomCount], bodyOf(n)));
  // Unread counts must leave out deleted messages, so each room gets a few, spread over its history.
  const deletes = roomCount === 1 ? 20 : 1;
  const deleteOne = (n) =>
    chat.deleteMessage({
      room: rooms[n % roomCount],
      seq: Math.ceil((perRoom * ((n % deletes) + 1)) / deletes),
    });
  await drive({ inFlight: 100, count: roomCount * deletes }, deleteOne);
  const heapMiB = (await heapBytes(service)) / 2 ** 20;
  const disk = diskBytes(dir) / (roomCount * perRoom * BODY_BYTES);
  return {
    "start-up, ms": async () => {
      await service.child.kill("SIGTERM");
      return elapsedMs(() => service.start());
    },
    "one page of 50, ms": () =>
      oneMs(calls, (n) =>
        chat.fetch({ room: roomOf(n), afterSeq: (n * 104_729) % (perRoom - 50), limit: 50 }),
      ),
    "one unread count, ms": () => oneMs(calls, (n) => chat.ack({ room: roomOf(n), member: "bob" })),
    "one append, ms": () => oneMs(calls, (n) => append(roomOf(n), bodyOf(n))),
    "heap after filling, MiB": () => heapMiB,
    "disk per body byte": () => disk,
  };
}

async function filledBoard(scope, posts, calls) {
  const { board } = await startBoard(scope, { max_posts: posts });
  let next = 0;
  await drive({ inFlight: 200, count: posts }, () => board.post(postOf(next++)));
  return { "one post, ms": () => oneMs(calls, () => board.post(postOf(next++))) };
}

/** The pane "lead" has every tenth post unread. Both sizes are ten times the view, or more. */
async function filledInboxes(scope, posts, calls) {
  const { board } = await startBoard(scope, { max_posts: 50, watch_buffer_events: 200 });
  await board.setStatus({ paneId: "lead", state: "idle" });
  await drive({ inFlight: 200, count: posts }, (n) =>
    board.post({ ...postOf(n), toPaneId: n % 10 ? "" : "lead" }),
  );
  const readInbox = async () => {
    const { unread } = await board.getInbox({ paneId: "lead", limit: 20 });
    if (unread !== posts / 10) throw new Error(`the inbox has ${unread} of ${posts / 10} posts`);
  };
  const readAgents = async () => {
    for await (const _ of board.listAgents());
  };
  return {
    "an inbox page of 20, ms": () => oneMs(calls, readInbox),
    "the list of 45 agents, ms": () => oneMs(calls, readAgents),
  };
}

async function waitingInboxes(scope, count, calls) {
  const { service, board } = await startBoard(scope);
  const waiters = new BoardClient({ address: service.address });
  scope.defer(() => waiters.close());
  await board.post(postOf(0));
  for (let n = 0; n < count; n++) waiters.getInbox({ paneId: `idle-${n}`, waitMs: Infinity }).catch(() => {});
  // A wait begins with a call that does not wait, so the second of these comes after every wait has begun.
  for (const paneId of ["first", "second"]) await waiters.getInbox({ paneId });
  let next = 1;
  return { "one post to nobody, ms": () => oneMs(calls, () => board.post(postOf(next++))) };
}

/** Fills a small and a ten times larger store, and probes them in turn. */
export async function compareSizes(scope, { rounds, calls }, what, size, fill) {
  const stores = [await fill(scope, size, calls), await fill(scope, size * 10, calls)];
  const figures = Object.keys(stores[0]).map((figure) => ({ figure, small: [], large: [] }));
  for (let round = 0; round < rounds; round++) {
    for (const { figure, small, large } of figures) {
      small.push(await stores[0][figure]());
      large.push(await stores[1][figure]());
    }
  }
  return figures.map(({ figure, ...samples }) => {
    const [small, large] = [median(samples.small), median(samples.large)];
    const ofDisk = figure.startsWith("disk");
    return {
      growth: `${size.toLocaleString("en")} to ${(size * 10).toLocaleString("en")} ${what}`,
      figure,
      small,
      large,
      limit: ofDisk ? `under ${DISK_PER_BODY_BYTE_MAX}` : `within ${GROWTH_MAX}x`,
      met: ofDisk ? Math.max(small, large) < DISK_PER_BODY_BYTE_MAX : large / small <= GROWTH_MAX,
    };
  });
}

export const growths = [
  ["messages in a room", 100_000, (scope, size, calls) => filledChat(scope, 1, size, calls)],
  ["rooms of 100 messages", 1000, (scope, size, calls) => filledChat(scope, size, 100, calls)],
  ...Object.entries(BACK_ENDS).map(([backEnd, start]) => [
    `rooms in a feed, ${backEnd}`,
    10_000,
    (scope, size) => resumingGroup(scope, size, start),
  ]),
  ["max_posts", 5000, filledBoard],
  ["stored posts", 5000, filledInboxes],
  ["waiting inboxes", 400, waitingInboxes],
].map(([what, size, fill]) => ({
  title: `growth: ${what}`,
  run: (scope, plan) => compareSizes(scope, plan, what, size / plan.growthDivisor, fill),
}));
