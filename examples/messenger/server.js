// The messenger and its page over HTTP, on loopback. `POST /send` calls `send` of messenger.js, and so on.
// The header X-User stands in for your login: here anyone can be anyone.

import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { CallError, ChatClient, Refusal } from "postroom";
import { runAssistant } from "./assistant.js";
import { messenger } from "./messenger.js";

const REQUEST_BYTES_MAX = 16 * 1024;
/** For these gRPC codes. Any other refusal is a 400. */
const HTTP_STATUS = { 4: 503, 5: 404, 6: 409, 7: 403, 8: 429, 14: 503, 15: 500 };
const FILE_TYPES = { html: "text/html", css: "text/css", js: "text/javascript" };
const SAFETY_HEADERS = new Map([
  [
    "content-security-policy",
    "default-src 'self'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  ],
  ["x-content-type-options", "nosniff"],
]);

const chat = new ChatClient({
  address: process.env.POSTROOM_CHAT_ADDRESS || "127.0.0.1:50051",
  token: process.env.POSTROOM_TOKEN || undefined,
});
const calls = new Map(Object.entries(messenger(chat)));
const folder = new URL("page/", import.meta.url);
const files = new Map(readdirSync(folder).map((name) => [name, readFileSync(new URL(name, folder))]));

const failure = (status, message) => Object.assign(new Error(message), { status });

async function answer(request, response) {
  const { method, url, headers } = request;
  // Another site cannot send X-User, since no preflight is granted, unless it points its own name at this address.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(headers.host))
    throw failure(403, "that is not this host's name");
  const name = url.slice(1).split("?")[0] || "index.html";
  if (method === "GET" && files.has(name)) {
    response.setHeader("content-type", `${FILE_TYPES[name.split(".")[1]]}; charset=utf-8`);
    return response.end(files.get(name));
  }
  if (method !== "POST" || !calls.has(name))
    throw failure(404, `POST to one of: ${[...calls.keys()].join(", ")}`);
  if (!headers["x-user"]) throw failure(401, "say who you are in the header X-User");

  const user = chat.as(decodeURIComponent(headers["x-user"]));
  const gone = new AbortController();
  response.on("close", () => gone.abort());
  const result = await calls.get(name)(user, await bodyOf(request), gone.signal);
  // One line of JSON for each value. A device that reads slowly holds its own loop back, and nothing piles up here.
  for await (const value of result?.[Symbol.asyncIterator] ? result : [result ?? {}]) {
    if (!response.write(`${JSON.stringify(value)}\n`)) await once(response, "drain", gone);
  }
  response.end();
}

async function bodyOf(request) {
  const { "content-length": size = 0, "transfer-encoding": chunked } = request.headers;
  if (chunked) throw failure(411, "a request needs a Content-Length");
  if (size > REQUEST_BYTES_MAX) throw failure(413, `a request has at most ${REQUEST_BYTES_MAX} bytes`);
  return size > 0 ? { ...(await json(request)) } : {};
}

function statusOf(error) {
  if (error instanceof Refusal || error instanceof CallError) return HTTP_STATUS[error.code] ?? 400;
  return error instanceof SyntaxError || error instanceof URIError ? 400 : (error.status ?? 500);
}

const server = createServer((request, response) => {
  response.setHeaders(SAFETY_HEADERS).setHeader("content-type", "application/json");
  answer(request, response).catch((error) => {
    // A stream that fails is cut, so that half an export cannot pass for a whole one.
    if (response.headersSent) response.destroy();
    else response.writeHead(statusOf(error)).end(`${JSON.stringify({ error: error.message })}\n`);
  });
});
await once(server.listen(Number(process.env.PORT || 8080), "127.0.0.1"), "listening");
console.log(`Open it in two tabs, as two people: http://127.0.0.1:${server.address().port}`);
await runAssistant(chat.as("assistant"));
