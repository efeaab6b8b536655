import { expect } from "vitest";
import { startReplica, urlThrough } from "../cluster/support.js";
import { startPostgres } from "../support/postgres-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { bodies, chatClient, follow, say, startWithRoom } from "./support.js";

test("10,000 messages sent across five kills reach a subscriber once each, in order", async ({ scope }) => {
  const { server, chat } = await startWithRoom(scope);
  const { seen } = follow(chat.subscribe({ room: "r", member: "bob" }));
  const sent = range(1, 10_000).map(String);
  const answers = [];

  for (let from = 0; from < sent.length; from += 2000) {
    const batch = sent.slice(from, from + 2000).map((body) => chat.append(say(body)));
    answers.push(...batch);
    await batch[0];
    await server.restart("SIGKILL");
  }

  expect((await Promise.all(answers)).map(({ seq }) => seq)).toEqual(range(1, 10_000));
  const messages = () => seen.filter(({ type }) => type === "message");
  await expect.poll(() => messages().length).toBeGreaterThanOrEqual(sent.length);
  expect(messages().map(({ body }) => body.toString())).toEqual(sent);
});

test("the client passes over replicas that are absent, frozen or cut off from the store", async ({
  scope,
}) => {
  const database = await startPostgres(scope);
  const link = await startProxy(scope, database.port);
  const start = (url) => startReplica(scope, url, { postgres_timeout_ms: 1000 });
  const [frozen, cutOff, sound] = await Promise.all(
    [database.url, urlThrough(link, database), database.url].map(start),
  );
  const address = [`127.0.0.1:${await freePort()}`, frozen.address, cutOff.address, sound.address].join(", ");
  const chat = chatClient(scope, { address, keepaliveMs: 500 });
  await chat.openRoom({ room: "r" });
  const { seen } = follow(chat.subscribe({ room: "r", member: "bob" }));
  const send = (from) => Promise.all(range(1, 300).map((n) => chat.append(say(String(from + n)))));

  await send(0);
  frozen.child.signal("SIGSTOP");
  await send(300);
  link.cut();
  await send(600);

  const expected = range(1, 900).map(String);
  await expect.poll(() => seen.filter(({ body }) => body).map(({ body }) => String(body))).toEqual(expected);
  const newcomer = chatClient(scope, { address: [frozen.address, sound.address], keepaliveMs: 500 });
  expect(await bodies(newcomer)).toEqual(expected);
});
