import { setTimeout as delay } from "node:timers/promises";
import { isRefusal } from "@postroom/shared/refusal";
import { despiteOutages, isOutage, soon } from "../callers.js";
import { undeleted } from "./history.js";

export const PREFIX = "erasable ";
export const TRIMMED = ["a", "b", "c"].map((name) => PREFIX + name);
export const REOPENED = ["x", "y"].map((name) => PREFIX + name);
export const ROOMS = [...TRIMMED, ...REOPENED];
export const FOLLOWER = "follower";

/* Each actor gives one step of a caller, which the workload repeats. */

export function writer(caller) {
  const { random } = caller;
  return async () => {
    const room = random.pick(ROOMS);
    await Promise.all(Array.from({ length: 1 + random.below(4) }, () => send(caller, room, "alice")));
    await delay(random.below(100));
  };
}

/** Reads the oldest messages that are left, or the newest, with no retry to hide a wrong answer. */
export function reader({ history, random, replicas }) {
  const step = async () => {
    await delay(random.below(300));
    const [room, start] = [random.pick(ROOMS), history.tick()];
    const request = { room, limit: 30, newestFirst: random.below(2) === 0 };
    const { messages } = await random.pick(replicas).chat.fetch(request, soon());
    history.reads.push({ room, start, messages: undeleted(messages) });
  };
  return despiteOutages(step, (error) => isOutage(error) || isRefusal(error, "ROOM_NOT_FOUND"));
}

/** Trims a room, at times to its head, or erases one of its latest messages. */
export function trimmer({ history, random, client }) {
  return async () => {
    await delay(random.below(400));
    const room = random.pick(TRIMMED);
    const seq = (await client.getRoom({ room })).headSeq - random.pick([0, 1, 3, 10, 40]);
    if (seq < 1) return;
    if (random.below(2) === 0) {
      const removal = { room, how: "trim", fromSeq: 1, throughSeq: seq };
      await remove(history, [removal], () => client.trimRoom({ room, throughSeq: seq }));
    } else {
      const removal = { room, how: "erase", fromSeq: seq, throughSeq: seq };
      await remove(history, [removal], () => client.eraseMessages({ room, seqs: [seq] }));
    }
  };
}

/** Says something in several rooms under a new name, and then has that name erased. */
export function leaver(caller) {
  const { history, random, client } = caller;
  return async () => {
    const member = random.bytes(8).toString("hex");
    const sent = await Promise.all(TRIMMED.map((room) => send(caller, room, member)));
    await delay(random.below(2000));
    const removals = sent
      .filter(({ seq }) => seq)
      .map(({ room, seq }) => ({ room, how: "erase member", fromSeq: seq, throughSeq: seq }));
    await remove(history, removals, () => client.eraseMember({ member }));
  };
}

/** Only one caller may do this, so that every namesake is known. */
export function destroyer(caller) {
  const { history, random, client } = caller;
  return async () => {
    await delay(random.below(600));
    const room = random.pick(REOPENED);
    const removal = { room, how: "destroy", fromSeq: 1, throughSeq: Number.MAX_SAFE_INTEGER };
    await remove(history, [removal], () => client.destroyRoom({ room }));
    await open(caller, room);
  };
}

/** Deletes the rows of trimmed and destroyed rooms, under their readers and writers. */
export function compactor({ history, random, client }) {
  return async () => {
    await delay(random.below(6000));
    const { scrubbedRooms } = await client.compact();
    history.scrubbedRooms += scrubbedRooms;
  };
}

export async function open({ history, client }, room) {
  const { createdMs } = await client.openRoom({ room, members: [FOLLOWER] });
  history.lives[room] = [...(history.lives[room] ?? []), createdMs];
}

/** Appends a new message, and gives its entry in the history. */
export async function send({ history, client }, room, sender) {
  const start = history.tick();
  const id = `message ${start}`;
  const { seq, epochMs } = await client.append({ room, kind: 1, sender, body: id }).catch((error) => {
    if (!isRefusal(error, "ROOM_NOT_FOUND", "ROOM_MSGS_CLIFF", "KEY_REUSED")) throw error;
    return {};
  });
  const call = { room, id, start, end: history.tick(), seq, epochMs };
  history.appends.push(call);
  return call;
}

async function remove(history, removals, call) {
  const start = history.tick();
  await call();
  const end = history.tick();
  for (const removal of removals)
    history.removals.push({ ...removal, createdMs: history.lives[removal.room].at(-1), start, end });
}
