import { rmSync } from "node:fs";
import { expect } from "vitest";
import { appendAll, fetchAll, follow, message } from "../chat/support.js";
import { range } from "../support/range.js";

/** A group that follows the rooms under its own name, so that tests can share a store. */
export const own = (name) => ({ group: name, prefix: `${name}-` });

/** A frame as short strings, such as "r 1" for a message and "r deleted 1" for a notice. */
function eventsOf({ room, messages, deletedSeqs, trimmedThroughSeq, destroyed, rewoundToSeq, damage }) {
  return [
    destroyed && "destroyed",
    rewoundToSeq !== undefined && `rewound ${rewoundToSeq}`,
    trimmedThroughSeq > 0 && `trimmed ${trimmedThroughSeq}`,
    damage && `damaged ${damage.seq}`,
    ...deletedSeqs.map((seq) => `deleted ${seq}`),
    ...messages.map(({ seq, deleted }) => (deleted ? `${seq} (deleted)` : `${seq}`)),
  ]
    .filter(Boolean)
    .map((event) => `${room} ${event}`);
}

/** A recorded Consume call of a stock client. With `commits`, it commits each frame as it comes. */
export function startWorker(chat, request, { commits = false } = {}) {
  const stream = chat.consume(request);
  const followed = follow(stream);
  const commit = ({ position } = followed.frames.at(-1), throughSeq = 0) =>
    chat.commitPosition({ group: request.group, position, throughSeq });
  if (commits) stream.on("data", (frame) => commit(frame).catch(() => {}));
  return {
    ...followed,
    stream,
    commit,
    events: () => followed.frames.flatMap(eventsOf),
    rooms: () => new Set(followed.frames.map(({ room }) => room).filter(Boolean)),
    /** Ends the call, and waits until the group has noticed. It must be the group's only worker. */
    async leave() {
      followed.cancel();
      await expect.poll(async () => (await groupNamed(chat, request.group)).workers).toBe(0);
    },
  };
}

/** Commits a group's whole backlog, and gives its events, with the rooms in order of name. */
export async function drain(chat, request) {
  const worker = await startWorker(chat, request).caughtUp();
  const events = worker.events();
  expect(await worker.commit()).toEqual({ expired: false });
  await worker.leave();
  return events.sort((a, b) => a.split(" ")[0].localeCompare(b.split(" ")[0]));
}

/** A new group is sent a room just as Fetch gives it, and only once. */
export async function expectFeedOf(chat, room) {
  const worker = await startWorker(chat, { group: "new" }).caughtUp();
  expect(worker.messages(room)).toEqual(await fetchAll(chat, room));
  await worker.commit();
  await worker.leave();
  expect(await drain(chat, { group: "new" })).toEqual([]);
}

export async function groupNamed(chat, name) {
  return (await chat.listGroups()).groups.find((group) => group.name === name);
}

export async function openRooms(chat, prefix, count) {
  const rooms = range(1, count).map((n) => `${prefix}${n}`);
  for (let at = 0; at < count; at += 100)
    await Promise.all(rooms.slice(at, at + 100).map((room) => chat.openRoom({ room })));
  return rooms;
}

export function appendToEach(chat, rooms, body = "x") {
  return appendAll(
    chat,
    rooms.map((room) => message(room, body)),
  );
}

/** The events of the messages `first` to `last` of each room. */
export function messagesOf(rooms, first, last = first) {
  return rooms.flatMap((room) => range(first, last).map((seq) => `${room} ${seq}`));
}

/** Kills a service that `startChat` started, and removes all its data. */
export async function loseStore({ service, database }) {
  await service.child.kill();
  if (database) await database.query("drop schema postroom cascade");
  else rmSync(service.rows.store_root, { recursive: true });
}
