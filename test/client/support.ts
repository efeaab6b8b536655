import { BoardClient, ChatClient } from "@postroom/client";
import { startProxy } from "../support/proxy.js";
import { startService } from "../support/service.js";

export function chatClient(scope, options) {
  const chat = new ChatClient(options);
  scope.defer(() => chat.close());
  return chat;
}

export function boardClient(scope, options) {
  const board = new BoardClient(options);
  scope.defer(() => board.close());
  return board;
}

/** A chat-store with the room "r" open, and a client of it. */
export async function startWithRoom(scope, rows = {}, options = {}) {
  const server = await startService(scope, "chat-store", rows);
  const chat = chatClient(scope, { address: server.address, ...options });
  await chat.openRoom({ room: "r" });
  return { server, chat };
}

export function proxyTo(scope, server) {
  return startProxy(scope, Number(server.address.split(":")[1]));
}

export const say = (body, fields = {}) => ({ room: "r", kind: 1, sender: "alice", body, ...fields });

export async function all(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export async function bodies(chat, room = "r") {
  return (await all(chat.history({ room }))).map(({ body }) => body.toString());
}

/** Runs a loop over `events` in the background. `ended` gives what it threw, if anything. */
export function follow(events) {
  const seen = [];
  const loop = async () => {
    for await (const event of events) seen.push(event);
  };
  return { seen, ended: loop().catch((error) => error) };
}

/** Events as short strings, such as "message r 1". */
export const brief = (events) =>
  events.map(({ type, room, seq }) => [type, room, seq].filter(Boolean).join(" "));
