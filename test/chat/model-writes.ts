/** How the model test sends messages: alone, in a stream, and racing with deletions. */

import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { faultOf, NO_LINKS } from "./model-log.js";
import { appendAll, exportText } from "./support.js";

export const answerOf = (call) => call.catch((error) => error.reason ?? error);
export const expectAnswer = (actual, expected) =>
  typeof expected === "string" ? expect(actual).toBe(expected) : expect(actual).toMatchObject(expected);

/** The seq that is `back` from the head, once `ahead` more messages have come. */
export const seqAt = (model, back, ahead = 0) => Math.max(1, (model?.messages.length ?? 0) + ahead - back);

/** Few messages are apt, so that several replies and reactions meet at one. */
function aptSeq(model, back, field, sender) {
  const fits = (message) =>
    !message.deleted && !message.reactsToSeq && (field !== "replacesSeq" || message.sender === sender);
  const fitting = model?.visible().filter(fits) ?? [];
  return fitting[Math.abs(back) % 3]?.seq;
}

export function requestOf({ fields, back, apt, ...content }, model, ahead) {
  const seqFor = (field) => (apt && aptSeq(model, back, field, content.sender)) || seqAt(model, back, ahead);
  return { ...content, ...NO_LINKS, ...Object.fromEntries(fields.map((field) => [field, seqFor(field)])) };
}

/** Only the server knows the time, so the model takes it from the answer. */
function appendTo(model, request, actual, storedSeq = Infinity) {
  // A reaction may have to wait for the commit of an edit that it names.
  const named = model?.messages[request.reactsToSeq - 1];
  if (actual === "CHAT_RETRY" && named?.replacesSeq && named.seq > storedSeq) return actual;
  const expected = faultOf(request) ?? model?.append(request) ?? "ROOM_NOT_FOUND";
  if (expected.seq) model.messages[expected.seq - 1].epochMs ??= actual.epochMs;
  return expected;
}

export async function expectAppend(chat, room, model, request) {
  const actual = await answerOf(chat.append({ room, ...request }));
  expectAnswer(actual, appendTo(model, request, actual));
}

/** The appends of a frame share a commit, so some name a message that is not stored yet. */
export async function expectStream(chat, room, model, appends) {
  const requests = appends.map((one, index) => requestOf(one, model, index));
  const storedSeq = model?.messages.length;
  const sent = requests.map((one) => ({ room, ...one }));
  for (const [index, result] of (await appendAll(chat, sent, 4)).entries()) {
    const actual = result.refusal?.reason ?? result;
    expectAnswer(actual, appendTo(model, requests[index], actual, storedSeq));
  }
}

function ordersOf(items) {
  if (items.length <= 1) return [items];
  return items.flatMap((item, at) => ordersOf(items.toSpliced(at, 1)).map((rest) => [item, ...rest]));
}

/** Calls that come while a commit is under way share the next. Some order of them must give their answers and tombstones. */
export async function expectSomeOrder(chat, room, model, calls) {
  const storedSeq = model.messages.length;
  const made = await Promise.all(
    calls.map(async (call, index) => {
      const request = call.fields ? requestOf(call, model, index) : { seq: seqAt(model, call.back, index) };
      const rpc = call.fields ? "append" : "deleteMessage";
      return { request, actual: await answerOf(chat[rpc]({ room, ...request })) };
    }),
  );
  const lines = (await exportText(chat, room)).matchAll(/^del:(\d+)\t(\d+)$/gm);
  const tombstones = new Map([...lines].map(([, seq, head]) => [Number(seq), Number(head)]));
  const explains = (log, order) =>
    order.every(({ request, actual }) => {
      const expected = request.seq ? log.deleteMessage(request) : appendTo(log, request, actual, storedSeq);
      return isDeepStrictEqual(actual, typeof expected === "string" ? expected : { ...actual, ...expected });
    }) && isDeepStrictEqual(new Map([...log.tombstones].filter(([seq]) => seq >= log.firstSeq)), tombstones);
  const order = ordersOf(made).find((one) => explains(model.withCopyOfLog(), one));
  expect(explains(model, order ?? made), JSON.stringify(made)).toBe(true);
}
