import { once } from "node:events";
import { ChatStoreService } from "@postroom/contracts/chat";
import { healthIs } from "../cluster/support.js";
import { startPostgres } from "../support/postgres-server.js";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { record, stockClient } from "../support/stock-client.js";

export const BACK_ENDS = ["embedded", "postgres"];

/** A chat-store process on one back end, and a stock client for it. On PostgreSQL it has a `database` of its own. */
export async function startChat(scope, store = "embedded", rows = {}, options = {}) {
  const database = store === "postgres" ? await startPostgres(scope) : undefined;
  const own = database ? { store, postgres_url: database.url } : {};
  const service = await startService(scope, "chat-store", { ...own, ...rows }, options);
  const connect = (clientOptions) => stockClient(scope, ChatStoreService, service.address, clientOptions);
  const chat = connect();
  if (database) await healthIs({ address: service.address, chat }, "SERVING");
  return { database, service, connect, chat };
}

export function message(room, body, more = {}) {
  return { room, kind: 1, sender: "alice", body: Buffer.from(body), ...more };
}

/** An append whose body is also its key, so that it is safe to repeat. */
export function keyed(room, body, more = {}) {
  return message(room, body, { idempotencyKey: body, ...more });
}

async function succeeded(ended) {
  const outcome = await ended;
  if (outcome.code !== 0) throw new Error(outcome.message ?? outcome.details);
}

/** Sends appends on one stream, `perFrame` to a frame, and gives their results. */
export async function appendAll(chat, appends, perFrame = 200) {
  const stream = chat.appendStream();
  const { frames, ended } = record(stream);
  for (let at = 0; at < appends.length; at += perFrame)
    stream.write({ appends: appends.slice(at, at + perFrame) });
  stream.end();
  await succeeded(ended);
  return frames.flatMap((frame) => frame.results);
}

/** Opens a room and fills it with the bodies "1" to "count". */
export async function filledRoom(chat, room, count) {
  await chat.openRoom({ room });
  await appendAll(
    chat,
    range(1, count).map((n) => message(room, `${n}`)),
  );
}

export async function fetchAll(chat, room) {
  const messages = [];
  for (let more = true; more; ) {
    const page = await chat.fetch({ room, afterSeq: messages.at(-1)?.seq ?? 0, limit: 1000 });
    messages.push(...page.messages);
    more = page.hasMore;
  }
  return messages;
}

export async function bodiesOf(chat, room) {
  return (await fetchAll(chat, room)).map(({ body }) => body.toString());
}

/** A recorded subscription, with views of what has come so far. */
export function follow(stream) {
  const recorded = record(stream);
  const messages = (room) =>
    recorded.frames.filter((frame) => !room || frame.room === room).flatMap((frame) => frame.messages);
  return {
    ...recorded,
    messages,
    seqs: (room) => messages(room).map(({ seq }) => seq),
    deletedSeqs: () => recorded.frames.flatMap((frame) => frame.deletedSeqs),
    async caughtUp() {
      while (!recorded.frames.some((frame) => frame.caughtUp)) await once(stream, "data");
      return this;
    },
  };
}

/** Gives the last frame, which has the totals. */
export async function eraseMember(chat, request) {
  const { frames, ended } = record(chat.eraseMember(request));
  await succeeded(ended);
  return frames.at(-1);
}

export async function exportText(chat, room) {
  const { frames, ended } = record(chat.exportRoom({ room }));
  await succeeded(ended);
  return Buffer.concat(frames.map(({ chunk }) => chunk)).toString();
}

export function importText(chat, room, text, chunkBytes = 64 * 1024) {
  const stream = chat.importRoom();
  const bytes = Buffer.from(text);
  stream.write({ room });
  for (let at = 0; at < bytes.length; at += chunkBytes)
    stream.write({ chunk: bytes.subarray(at, at + chunkBytes) });
  stream.end();
  return stream.response;
}
