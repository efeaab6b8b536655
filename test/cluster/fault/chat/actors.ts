import { setTimeout as delay } from "node:timers/promises";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import { despiteOutages, isOutage, soon } from "../callers.js";
import { idOf } from "./history.js";

const FULL = ["ROOM_MSGS_CLIFF", "ROOM_BYTES_CLIFF"];
/** A room may fill or fall quiet before a subscriber has had its frames. */
const SUBSCRIPTION_MS_MAX = 1500;
export const ACKERS = ["ann", "ben"];
export const MOVERS = ["cat", "dan", "eve"];

/*
 * Each actor gives one step of a caller, which the workload repeats. Those on a ChatClient must never see
 * a fault. Those on a stock client see each one as it is, with no retry to hide a wrong answer.
 */

/** Bursts of appends through a ChatClient, with its own ascending keys or with random ones. */
export function retryingWriter({ history, random, client }, series) {
  return async () => {
    const room = series.current;
    const burst = Array.from({ length: 1 + random.below(series.burstMax) }, () => {
      const key = random.below(4) === 0 ? { idempotencyKey: random.bytes(12).toString("hex") } : {};
      const message = { ...newMessage(room, series, random), ...key };
      return recordAppend(history, message, client.append(message), (error) => isRefusal(error, ...FULL));
    });
    const refusals = await Promise.all(burst);
    if (refusals.some(Boolean)) await series.moveOn(room);
    await delay(random.below(series.pauseMsMax));
  };
}

/** Single appends with no key, which nothing but the store keeps from being written twice. */
export function keylessWriter({ history, random, replicas }, series) {
  return async () => {
    const message = newMessage(series.current, series, random);
    const answer = random.pick(replicas).chat.append(message, soon());
    await recordAppend(history, message, answer, (error) => isRefusal(error, ...FULL) || isSetback(error));
    await delay(random.below(series.pauseMsMax));
  };
}

/** Reads a room's head on one replica, then acks near it, often behind the cursor, on either. */
export function acker({ history, random, replicas }, series) {
  return despiteSetbacks(async () => {
    await delay(random.below(200));
    const room = series.current;
    const start = history.tick();
    const { headSeq } = (await random.pick(replicas).chat.getRoom({ room }, soon())).room;
    history.heads.push({ room, start, end: history.tick(), headSeq });
    const near = () => Math.max(0, headSeq - random.below(50));
    const asked = { deliveredSeq: near(), readSeq: near() };
    await recordAck(history, random.pick(replicas), room, random.pick(ACKERS), asked);
  });
}

/** Joins and leaves, after which a member's inbox must agree with the room's members. */
export function mover({ random, replicas }, series) {
  return despiteSetbacks(async () => {
    await delay(random.below(800));
    const move = random.pick(replicas).chat[random.pick(["joinRoom", "leaveRoom"])];
    await move({ room: series.current, member: random.pick(MOVERS) }, soon());
  });
}

/** Subscribes from somewhere in a room, and takes a few frames exactly as they come. */
export function subscriber({ history, random, replicas }, series) {
  return despiteSetbacks(async () => {
    await delay(random.below(600));
    const [room, { chat, address }] = [series.current, random.pick(replicas)];
    const afterSeq = random.below((await chat.getRoom({ room }, soon())).room.headSeq + 1);
    const see = history.reading(`a stream from ${address}`, room, afterSeq);
    const stream = chat.subscribe({ room, member: "guest", afterSeq }, soon(SUBSCRIPTION_MS_MAX));
    let framesLeft = 1 + random.below(30);
    try {
      for await (const { messages } of stream) {
        messages.forEach(see);
        if (--framesLeft === 0) break;
      }
    } finally {
      stream.cancel();
    }
  });
}

export async function recordAck(history, { chat }, room, member, asked) {
  const start = history.tick();
  const { deliveredSeq, readSeq } = (await chat.ack({ room, member, ...asked }, soon())).cursor;
  history.cursors.push({ room, member, start, end: history.tick(), asked, deliveredSeq, readSeq });
}

/** Gives the error, if the append failed with one that is `expected`. */
export async function recordAppend(history, { room, body }, answer, expected) {
  const call = { room, id: idOf(body), bytes: body.length, start: history.tick() };
  try {
    const { seq } = await answer;
    history.appends.push({ ...call, end: history.tick(), outcome: "stored", seq });
  } catch (error) {
    const refused = error instanceof Refusal && error.reason !== "OUTCOME_UNKNOWN";
    const outcome = refused ? "refused" : "unknown";
    history.appends.push({ ...call, end: history.tick(), outcome, reason: error.reason });
    if (!expected(error)) throw error;
    return error;
  }
}

export function newMessage(room, { bodySizes }, random) {
  return { room, kind: 1, sender: "alice", body: random.bytes(random.pick(bodySizes)) };
}

/** An outage, or races that rivals kept winning. */
function isSetback(error) {
  return isOutage(error) || isRefusal(error, "CHAT_RETRY");
}

function despiteSetbacks(step) {
  return despiteOutages(step, isSetback);
}
