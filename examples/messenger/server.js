// The messenger over HTTP, on loopback. docs/recipes.md shows how to call it.
// The header X-User stands in for your login: here anyone can be anyone.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { ChatClient, Refusal } from "postroom";
import { Messenger } from "./messenger.js";

const REQUEST_BYTES_MAX = 64 * 1024;
/** For these gRPC codes. Any other refusal is a 400. */
const HTTP_STATUS = { 5: 404, 6: 409, 7: 403, 8: 429, 14: 503, 15: 500 };

const chat = new ChatClient({
  address: process.env.POSTROOM_CHAT_ADDRESS || "127.0.0.1:50051",
  token: process.env.POSTROOM_TOKEN || undefined,
});

/** Every second part of a path is a name or a seq, which its route gets after the user and the request. */
const ROUTES = {
  "GET rooms": (user) => user.conversations(),
  "PUT rooms/*": (user, { body }, room) => user.start(room, body),
  "PATCH rooms/*": (user, { body }, room) => user.rename(room, body),
  "PUT rooms/*/members/*": (user, _, room, member) => user.invite(room, member),
  "DELETE rooms/*": (user, _, room) => user.leave(room),
  "GET rooms/*/messages": (user, { query }, room) => user.history(room, Number(query.get("before"))),
  "POST rooms/*/messages": (user, { body }, room) => user.send(room, body),
  "PATCH rooms/*/messages/*": (user, { body }, room, seq) => user.edit(room, seqOf(seq), body),
  "DELETE rooms/*/messages/*": (user, _, room, seq) => user.remove(room, seqOf(seq)),
  "POST rooms/*/messages/*/reactions": (user, { body }, room, seq) => user.react(room, seqOf(seq), body),
  "POST rooms/*/receipts": (user, { body }, room) => user.receipt(room, body),
  "GET devices/*/events": (user, { response }, device) => stream(response, user, device),
  "DELETE devices/*": (user, _, device) => user.signOut(device),
};

class BadRequest extends Error {}

function seqOf(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new BadRequest("a seq is a whole number from 1");
  return Number(text);
}

/** Server-sent events. A device that reads slowly holds its own loop back, and nothing piles up here. */
async function stream(response, user, device) {
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  response.setHeader("content-type", "text/event-stream");
  for await (const event of user.events(device, gone.signal)) {
    if (!response.write(`data: ${JSON.stringify(event)}\n\n`)) await once(response, "drain", gone);
  }
}

async function bodyOf(request) {
  const size = Number(request.headers["content-length"] ?? 0);
  if (size > REQUEST_BYTES_MAX) throw new BadRequest(`a request has at most ${REQUEST_BYTES_MAX} bytes`);
  return size > 0 ? { ...(await json(request)) } : {};
}

async function answer(request, response) {
  const { pathname, searchParams: query } = new URL(request.url, "http://messenger");
  const parts = pathname.split("/").slice(1).map(decodeURIComponent);
  const route = ROUTES[`${request.method} ${parts.map((part, at) => (at % 2 ? "*" : part)).join("/")}`];
  if (!route) throw new BadRequest(`the routes are: ${Object.keys(ROUTES).join(", ")}`);
  const member = request.headers["x-user"];
  if (!member) throw new BadRequest("say who you are in the header X-User");
  const given = { body: await bodyOf(request), query, response };
  return route(new Messenger(chat, member), given, ...parts.filter((_, at) => at % 2));
}

function statusOf(error) {
  if (error instanceof Refusal) return HTTP_STATUS[error.code] ?? 400;
  return [BadRequest, SyntaxError, URIError].some((kind) => error instanceof kind) ? 400 : 500;
}

const server = createServer(async (request, response) => {
  const [status, value] = await answer(request, response).then(
    (result) => [200, result ?? {}],
    (error) => [statusOf(error), { error: error.message }],
  );
  if (response.headersSent) response.end();
  else response.writeHead(status, { "content-type": "application/json" }).end(`${JSON.stringify(value)}\n`);
});
await once(server.listen(Number(process.env.PORT || 8080), "127.0.0.1"), "listening");
console.log(`The messenger is at http://127.0.0.1:${server.address().port}`);
