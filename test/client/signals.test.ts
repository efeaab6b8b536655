import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { brief, chatClient, follow, proxyTo, say, startWithRoom } from "./support.js";

const signal = (body, fields = {}) => ({ room: "r", sender: "alice", body, ...fields });
const bodiesOf = (seen) => seen.filter(({ type }) => type === "signal").map(({ body }) => body.toString());

async function listening(events) {
  const { seen } = follow(events);
  await expect.poll(() => brief(seen)).toContain("caught_up");
  return seen;
}

/** A client whose calls reach the server and get no answer, and what a subscriber sees meanwhile. */
async function withAnswersHeld(scope) {
  const { server, chat: direct } = await startWithRoom(scope);
  const seen = await listening(direct.subscribe({ room: "r", member: "bob" }));
  const proxy = await proxyTo(scope, server);
  const chat = chatClient(scope, { address: proxy.address });
  await chat.getRoom({ room: "r" });
  proxy.holdAnswers();
  return { chat, seen, proxy };
}

test("signals that are not awaited keep their order, and one that fails or is given up fails alone", async ({
  scope,
}) => {
  const { chat } = await startWithRoom(scope);
  const seen = await listening(chat.subscribe({ room: "r", member: "bob" }));
  const givingUp = new AbortController();
  const texts = range(1, 50).map(String);

  const sent = Promise.allSettled([
    chat.signal(signal("x".repeat(5000))),
    chat.signal(signal("given up"), { signal: givingUp.signal }),
    ...texts.map((text) => chat.signal(signal(text))),
  ]);
  givingUp.abort();

  expect((await sent).map(({ status }) => status).lastIndexOf("rejected")).toBe(1);
  await expect.poll(() => bodiesOf(seen)).toEqual(texts);
  expect(seen[1]).toEqual({ type: "signal", room: "r", sender: "alice", body: Buffer.from("1") });
});

test("a sender's signal does not wait for those of another", async ({ scope }) => {
  const { chat, seen } = await withAnswersHeld(scope);

  void Promise.allSettled(
    [signal("1"), signal("2"), signal("3", { sender: "bot" })].map((one) => chat.signal(one)),
  );

  await expect.poll(() => bodiesOf(seen).sort()).toEqual(["1", "3"]);
});

test("waiting signals are bounded in number and in bytes", async ({ scope }) => {
  const { chat } = await startWithRoom(scope, {}, { pendingSignalsMax: 2, pendingBytesMax: 100 });
  const waiting = [chat.signal(signal("1")), chat.signal(signal("2"))];

  await expect(chat.signal(signal("3"))).rejects.toMatchObject({ metadata: { row: "pendingSignalsMax" } });
  await Promise.all(waiting);
  await expect(chat.signal(signal("x".repeat(100)))).rejects.toMatchObject({
    metadata: { row: "pendingBytesMax" },
  });
  await chat.signal(signal("4"));
});

test("a signal whose answer is lost is not sent again, and those behind it wait for the server", async ({
  scope,
}) => {
  const { chat, seen, proxy } = await withAnswersHeld(scope);
  const sent = Promise.allSettled(["1", "2", "3"].map((text) => chat.signal(signal(text))));
  await expect.poll(() => bodiesOf(seen)).toEqual(["1"]);

  proxy.cut();
  await expect.poll(() => proxy.turnedAway).toBeGreaterThan(0);
  proxy.mend();

  expect(await sent).toMatchObject([
    { reason: { code: 14 } },
    { status: "fulfilled" },
    { status: "fulfilled" },
  ]);
  await expect.poll(() => bodiesOf(seen)).toEqual(["1", "2", "3"]);
});

test("after a reconnect, a loop says that signals were lost at once where it had some, and elsewhere before the first", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope);
  await chat.openRoom({ room: "quiet", members: ["bob"] });
  await chat.joinRoom({ room: "r", member: "bob" });
  const proxy = await proxyTo(scope, server);
  const seen = await listening(chatClient(scope, { address: proxy.address }).inbox({ member: "bob" }));
  await chat.signal(signal("typing"));
  await expect.poll(() => bodiesOf(seen)).toEqual(["typing"]);

  proxy.cut();
  await chat.append(say("hello"));
  proxy.mend();

  await expect.poll(() => brief(seen)).toEqual(["caught_up", "signal r", "signals_lost r", "message r 1"]);
  for (const body of ["1", "2"]) await chat.signal(signal(body, { room: "quiet" }));
  await expect
    .poll(() => brief(seen).slice(4))
    .toEqual(["signals_lost quiet", "signal quiet", "signal quiet"]);
});
