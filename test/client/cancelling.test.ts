// Each cancelled call is an HTTP/2 reset, and a server drops a connection on which 1,000 come in a short time.

import { expect } from "vitest";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { boardClient, brief, chatClient, follow, proxyTo, say, startWithRoom } from "./support.js";

const LOOPS = 1600;
const AT_ONCE = 40;

async function leaveAtCaughtUp(open) {
  const work = async (worker) => {
    for (const _ of range(1, LOOPS / AT_ONCE)) {
      for await (const { type } of open(worker)) if (type === "caught_up") break;
    }
  };
  await Promise.all(range(1, AT_ONCE).map(work));
}

test.for([
  ["subscriptions", (chat) => chat.subscribe({ room: "r", member: "ann" })],
  ["inboxes", (chat) => chat.inbox({ member: "ann" })],
  ["workers of the feed", (chat, n) => chat.consume({ group: `g${n}`, prefix: "none/" })],
])("leaving many %s in a short time breaks no other call", async ([, open], { scope }) => {
  const breaks = [];
  const { chat } = await startWithRoom(scope, {}, { onRetry: (error) => breaks.push(error.message) });
  const { seen } = follow(chat.subscribe({ room: "r", member: "bob" }));

  await leaveAtCaughtUp((worker) => open(chat, worker));

  await chat.append(say("still here"));
  await expect.poll(() => brief(seen)).toEqual(["caught_up", "message r 1"]);
  expect(breaks).toEqual([]);
});

test("leaving many watches of the board in a short time breaks no other call", async ({ scope }) => {
  const breaks = [];
  const { address } = await startService(scope, "board");
  const board = boardClient(scope, { address, onRetry: (error) => breaks.push(error.message) });
  const { seen } = follow(board.watch());

  await leaveAtCaughtUp(() => board.watch());

  await board.post({ paneId: "p", text: "still here" });
  await expect.poll(() => brief(seen)).toContain("post");
  expect(breaks).toEqual([]);
});

test("many loops that one signal ends free their places at once, and break no other call", async ({
  scope,
}) => {
  const breaks = [];
  const { server, chat } = await startWithRoom(scope, {}, { onRetry: (error) => breaks.push(error.message) });
  const { seen } = follow(chat.subscribe({ room: "r", member: "bob" }));
  const stop = new AbortController();
  const loops = range(1, LOOPS).map(() =>
    chat.subscribe({ room: "r", member: "ann" }, { signal: stop.signal }),
  );
  await Promise.all(loops.map((loop) => loop.next()));

  stop.abort();

  await expect.poll(() => server.metric("postroom_open_streams"), { timeout: 10_000 }).toBe(1);
  await chat.append(say("still here"));
  await expect.poll(() => brief(seen)).toEqual(["caught_up", "message r 1"]);
  expect(breaks).toEqual([]);
});

test("the connections that many loops needed are closed after them", async ({ scope }) => {
  const { server } = await startWithRoom(scope);
  const proxy = await proxyTo(scope, server);
  const callers = [];
  const forward = proxy.forward.bind(proxy);
  proxy.forward = (caller, port) => forward(caller, port) ?? callers.push(caller);
  const chat = chatClient(scope, { address: proxy.address });
  const loops = range(1, LOOPS).map(() => chat.subscribe({ room: "r", member: "ann" }));
  await Promise.all(loops.map((loop) => loop.next()));
  expect(callers.length).toBeGreaterThan(1);

  await Promise.all(loops.map((loop) => loop.return()));

  await expect.poll(() => callers.filter((caller) => !caller.destroyed).length).toBe(1);
});
