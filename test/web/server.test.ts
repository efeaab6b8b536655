import { on, once } from "node:events";
import { request } from "node:http";
import { afterAll, beforeAll, expect } from "vitest";
import { WebSocket } from "ws";
import { Scope } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { boardClient, startWeb } from "./support.js";

const PUBLIC = "https://board.example";
const shared = new Scope();
let board, web, origin;

beforeAll(async () => {
  const { address } = await startService(shared, "board");
  board = boardClient(shared, address);
  const rows = { streams_max: 2, request_bytes_max: 2000, frame_bytes_max: 1000, stall_ms: 3000 };
  web = await startWeb(shared, {
    board: address,
    rows,
    args: ["--public-url", PUBLIC, "--allow-unauthenticated"],
  });
  origin = `http://127.0.0.1:${web.port}`;
});
afterAll(() => shared.close());

/** Always to the test's own server, whatever the headers say. */
async function ask(path, headers, body) {
  const method = body === undefined ? "GET" : "POST";
  const [response] = await once(
    request({ host: "127.0.0.1", port: web.port, path, method, headers }).end(body),
    "response",
  );
  return {
    status: response.statusCode,
    headers: response.headers,
    text: (await response.toArray()).join(""),
  };
}

const call = (name, body, headers = { origin }) =>
  ask(`/api/${name}`, { "content-type": "application/json", ...headers }, body);

async function follow(scope, session, headers = { origin }) {
  const socket = new WebSocket(`ws://127.0.0.1:${web.port}/api/follow`, { headers });
  const messages = on(socket, "message", { close: ["close"] });
  await once(socket, "open");
  const closed = once(socket, "close");
  scope.defer(() => {
    socket.close();
    return closed;
  });
  socket.send(JSON.stringify({ session, token: "" }));
  const next = async () => JSON.parse((await messages.next()).value?.[0] ?? "null");
  return { next, ack: () => socket.send("ack") };
}

test("the page comes under a strict policy, by its own names only", async () => {
  const { headers } = await ask("/?session=any");
  expect(headers["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect(headers["content-security-policy"]).not.toContain("unsafe");

  for (const host of [`localhost:${web.port}`, "[::1]:1", "board.example"]) {
    expect((await ask("/", { host })).status, host).toBe(200);
  }
  for (const host of [
    "other.example",
    "localhost.other.example",
    "other.example@localhost",
    "127.0.0.1.example",
  ]) {
    expect((await ask("/", { host })).status, host).toBe(403);
  }
  expect((await ask("/../../package.json")).status).toBe(404);
});

test("another site can neither call nor follow", async ({ scope }) => {
  const post = JSON.stringify({ session: "sites", paneId: "p", persona: "p", text: "hello", key: "k" });
  const others = [
    {},
    { origin: "null" },
    { origin: "http://other.example" },
    { origin: "http://127.0.0.1:1" },
    { origin: "http://other.example", host: "other.example" },
    { origin: "http://board.example", host: "board.example" },
  ];
  for (const headers of others) {
    expect((await call("say", post, headers)).status).toBe(403);
    await expect(follow(scope, "sites", headers)).rejects.toThrow("403");
  }
  expect((await board.getStats({ session: "sites" })).posts).toBe(0);

  expect((await call("say", post)).status).toBe(200);
  expect((await call("say", post, { origin: PUBLIC, host: "board.example" })).status).toBe(200);
  expect((await board.getStats({ session: "sites" })).posts).toBe(1);
});

test.for([
  ["{", 400, "not JSON"],
  ["null", 400, "the request"],
  ['{"session":"a","beforeOrdinal":-1,"filter":{}}', 400, "beforeOrdinal"],
  ['{"session":"a b","beforeOrdinal":0,"filter":{}}', 400, "session"],
  [`"${"x".repeat(2000)}"`, 413, "request_bytes_max"],
])("a bad request is refused with its cause: %#", async ([body, status, cause]) => {
  expect(await call("posts", body)).toMatchObject({ status, text: expect.stringContaining(cause) });
});

test("a slow tab gets every post once and in order, in bounded frames", async ({ scope }) => {
  const tab = await follow(scope, "slow");
  expect((await tab.next()).type).toBe("start");
  await Promise.all(
    Array.from({ length: 40 }, () => board.post({ session: "slow", paneId: "w", text: "x".repeat(300) })),
  );

  const ordinals = [];
  while (ordinals.length < 40) {
    tab.ack();
    const { posts = [] } = await tab.next();
    expect(posts.length).toBeLessThanOrEqual(2);
    ordinals.push(...posts.map(({ ordinal }) => ordinal));
  }
  expect(ordinals).toEqual(Array.from({ length: 40 }, (_, index) => index + 1));
});

test("tabs past streams_max are refused, and one that takes nothing is sent no more and cut off", async ({
  scope,
}) => {
  const tabs = [await follow(scope, "full"), await follow(scope, "full"), await follow(scope, "full")];
  expect((await tabs[2].next()).problem.message).toContain("streams_max is 2");

  expect((await tabs[0].next()).type).toBe("start");
  await board.post({ session: "full", paneId: "w", text: "never sent" });
  expect(await tabs[0].next()).toBe(null);
});
