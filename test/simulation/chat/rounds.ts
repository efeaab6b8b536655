// The kinds of round. Each gives its calls as `{ rpc, request, answer }`, once all of them have ended.

import { History } from "./history.js";
import { FAILURES, lastOf } from "./machine/machine.js";

const ROOMS_MAX = 5;

/** Up to three calls to each room, some of them appends in one frame. */
export async function write({ machine, histories, work }) {
  const { random } = machine;
  const chosen = histories.flatMap((history) =>
    Array.from({ length: random.pick([0, 0, 1, 1, 2, 3]) }, () => work.write(history)),
  );
  const isStreaming = random.chance(0.3);
  const streamed = chosen.filter(({ rpc }) => isStreaming && rpc === "append");
  const stream = async () => {
    const answer = await machine.call("appendStream", { appends: streamed.map(({ request }) => request) });
    for (const [at, call] of streamed.entries()) {
      const result = answer.results?.[at] ?? answer;
      Object.assign(call, { isStreamed: true, answer: result.refusal?.reason ?? result });
    }
  };
  const send = async (call) => {
    await machine.clock.sleep(random.pick([0, 0, 0.1, 1]));
    call.answer = await machine.call(call.rpc, call.request);
  };
  await Promise.all([
    streamed.length > 0 && stream(),
    ...chosen.filter((call) => !streamed.includes(call)).map(send),
  ]);
  for (const { rpc, request, answer } of chosen) {
    machine.note("write", rpc, request, answer);
    if (FAILURES.includes(answer)) machine.note(`write: ${answer}`);
  }
  return chosen;
}

export async function inEveryRoom({ machine, histories }, rpc, request) {
  const answer = await machine.ask(rpc, request);
  machine.note(rpc, request, answer);
  return histories.map(({ room }) => ({ rpc, request: { ...request, room }, answer }));
}

/** Imports a room's export under a new name. */
export async function importCopy({ machine, histories }, { room, models }) {
  const [source] = models;
  if (histories.length === ROOMS_MAX || models.length > 1 || source.isDestroyed) return [];
  const copy = new History(`copy ${histories.length}`);
  histories.push(copy);
  const chunks = await machine.insist("exportRoom", { room });
  const frames = await machine.stream(
    "importRoom",
    chunks.map(({ chunk }) => ({ room: copy.room, chunk })),
  );
  const answer = lastOf(frames);
  machine.note("import", room, copy.room, answer);
  return [{ rpc: "importRoom", request: { room: copy.room }, source, answer }];
}

/** Gives a room a short retention until the store has trimmed all of it. */
export async function expire({ machine }, { room, model }) {
  if (model.isDestroyed || model.messages.length === 0) return [];
  await machine.demand("updateRoom", { room, retentionMs: 50 });
  while ((await machine.demand("getRoom", { room })).room.firstSeq <= model.messages.length)
    await machine.clock.sleep(100);
  const { erasedBytes } = (await machine.demand("updateRoom", { room, retentionMs: 0 })).room;
  machine.note("expiry", room);
  return [{ rpc: "expire", request: { room, erasedBytes }, answer: {} }];
}
