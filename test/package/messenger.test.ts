import { once } from "node:events";
import { readdirSync } from "node:fs";
import { request } from "node:http";
import { expect } from "vitest";
import { BACK_ENDS, startChat } from "../chat/support.js";
import { all, chatClient, proxyTo } from "../client/support.js";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { startExample } from "./messenger-support.js";

const texts = (items) => items.map(({ text }) => text);
const titles = ({ items }) => items.map(({ title }) => title);

test.for(BACK_ENDS)(
  "the example messenger runs on the %s store, through a kill of the server and one of itself",
  async (store, { scope }) => {
    const { service } = await startChat(scope, store, { allow_erase: true });
    const first = await startExample(scope, service);
    let { call } = first;
    const lunch = await call("bob", "start", { title: "Lunch", members: ["ann"], keepDays: 7 });
    const team = await call("ann", "start", { title: "Team", members: ["bob", "assistant"], work: true });
    await call("ann", "send", { ...lunch, text: "Noodles?", key: "a1" });
    await call("ann", "send", { ...team, text: "Ship at noon", key: "a2" });

    await service.child.kill("SIGKILL");
    const editing = call("ann", "send", { ...team, text: "Ship at one", replacesSeq: 1, key: "a3" });
    await service.start();
    expect(await editing).toMatchObject({ seq: 2 });

    const bobsPhone = await first.connect("bob", "phone");
    await call("bob", "react", { ...team, reactsToSeq: 1, text: "👍" });
    await call("ann", "typing", team);
    await expect.poll(() => bobsPhone("signal")).toMatchObject([{ ...team, sender: "ann" }]);
    await call("bob", "receipt", { ...team, device: "phone", deliveredSeq: 3, readSeq: 1 });
    await call("ann", "send", { ...team, text: "@assistant is that wise?", parentSeq: 1, key: "a4" });
    await expect.poll(() => bobsPhone("signal").length).toBeGreaterThan(1);

    // The kill interrupts the assistant's answer.
    await first.child.kill("SIGKILL");
    const second = await startExample(scope, service);
    ({ call } = second);
    expect(readdirSync(first.cwd)).toEqual([]);
    expect(await call("ann", "send", { ...team, text: "Ship at noon", key: "a2" })).toMatchObject({ seq: 1 });
    await expect
      .poll(async () => (await call("bob", "messages", { ...team, parentSeq: 1 })).items)
      .toMatchObject([{ sender: "assistant" }, { mentions: ["assistant"] }, { seq: 1 }]);
    expect((await call("bob", "messages", team)).items).toMatchObject([
      { text: "Ship at one", replyCount: 2, reactions: [{ text: "👍", count: 1, ownSeq: 3 }] },
    ]);

    expect(await call("bob", "badge")).toMatchObject({ badge: 3, rooms: 2 });
    await call("bob", "mute", { ...lunch, muted: true });
    expect(await call("bob", "badge")).toMatchObject({ badge: 2, rooms: 1 });
    await call("ann", "send", { ...lunch, text: "@bob, noodles? Mail ann@cy" });
    expect(await call("bob", "badge")).toMatchObject({ badge: 3, rooms: 2 });
    expect((await call("bob", "conversations")).items).toMatchObject([
      { title: "Lunch", keepDays: 7, muted: true, badge: 2, mentionCount: 1, last: { mentions: ["bob"] } },
      { title: "Team", keepDays: 0, muted: false, badge: 2, last: { sender: "assistant" } },
    ]);
    await call("bob", "receipt", { ...lunch, readSeq: 2 });
    expect(titles(await call("bob", "conversations", { unreadOnly: true }))).toEqual(["Team"]);
    expect(titles(await call("bob", "conversations", { prefix: "home-" }))).toEqual(["Lunch"]);

    const missed = async (device) =>
      (await second.connect("bob", device))("message").flatMap(({ room, seq }) =>
        room === team.room ? seq : [],
      );
    expect(await missed("phone")).toEqual([4, 5]);
    expect(await missed("laptop")).toEqual([2, 3, 4, 5]);
    await call("bob", "signOut", { device: "phone" });
    expect((await call("bob", "devices")).items).toMatchObject([{ name: "laptop" }]);

    const exported = await second.exportOf("bob");
    expect(exported.filter(({ seq }) => seq)).toMatchObject([
      { ...team, body: Buffer.from("👍").toString("base64") },
    ]);
    expect(exported.filter(({ member }) => member)).toMatchObject([{ ...lunch, muted: true }, team]);

    await call("bob", "leave", team);
    expect(await call("bob", "send", { ...team, text: "Hello?" })).toBe(403);
    expect((await second.connect("bob", "laptop"))("left")).toEqual([{ type: "left", ...team }]);
  },
);

test("the example messenger pages its lists, and refuses what a user may not do", async ({ scope }) => {
  const { service } = await startChat(scope);
  const chat = chatClient(scope, { address: service.address });
  const { call, url } = await startExample(scope, service);
  const [team] = await Promise.all(
    range(1, 31).map((n) => call("ann", "start", { title: `${n}`, members: ["bob"] })),
  );
  await Promise.all(range(1, 31).map((n) => chat.as("ann").append({ ...team, kind: 1, body: `${n}` })));

  const rooms = await call("bob", "conversations");
  const moreRooms = await call("bob", "conversations", { page: rooms.next });
  expect([rooms.items.length, moreRooms.next]).toEqual([30, undefined]);
  expect(new Set([...titles(rooms), ...titles(moreRooms)]).size).toBe(31);
  const { next } = await call("bob", "messages", team);
  expect(texts((await call("bob", "messages", { ...team, page: next })).items)).toEqual(["1"]);

  for (const name of ["messages", "send", "react", "remove", "typing", "mute", "receipt", "leave"]) {
    const attempt = {
      ...team,
      text: "x",
      seq: 1,
      reactsToSeq: 1,
      muted: true,
      asMember: "ann",
      member: "ann",
    };
    expect(await call("eve", name, attempt), name).toBe(403);
  }
  expect(await call("bob", "remove", { ...team, seq: 1 })).toBe(403);
  expect(await call("bob", "send", { ...team, text: "Never", replacesSeq: 1 })).toBe(400);
  expect(await call("bob", "send", { ...team, text: { not: "text" } })).toBe(400);
  expect(await call("bob", "send", { ...team, text: "x".repeat(20_000) })).toBe(413);
  expect(await call("bob", "start", { members: [7] })).toBe(400);
  expect(await call("bob", "start", { keepDays: 7 }), "without allow_erase").toBe(400);
  expect(await call("bob", "messages", { room: "absent" })).toBe(404);
  expect(await call("bob", "constructor")).toBe(404);

  const send = JSON.stringify({ ...team, text: "From elsewhere" });
  const answerTo = async (method, headers, body) => {
    const [response] = await once(
      request(`${url}/send`, { method, headers, agent: false }).end(body),
      "response",
    );
    expect(response.resume().headers).not.toHaveProperty("access-control-allow-origin");
    return response.statusCode;
  };
  expect(await answerTo("POST", {}, send)).toBe(401);
  expect(await answerTo("OPTIONS", { "access-control-request-headers": "x-user" })).toBe(404);
  expect(await answerTo("POST", { "x-user": "ann", host: "other.test" }, send)).toBe(403);
  expect(await answerTo("POST", { "x-user": "ann", "transfer-encoding": "chunked" }, send)).toBe(411);
  expect(await answerTo("POST", { "x-user": "ann" }, "{")).toBe(400);
  expect(await chat.getRoom(team)).toMatchObject({ headSeq: 31, deletedCount: 0 });
  expect(await all(chat.listRooms())).toHaveLength(31);
});

test("the example's assistant stores its answer though a signal is cut off", async ({ scope }) => {
  const service = await startService(scope, "chat-store");
  const proxy = await proxyTo(scope, service);
  let cuts = 0;
  proxy.beforeRequest = (chunk) => chunk.includes('"piece"') && cuts++ === 0 && proxy.cut().mend();
  const { call } = await startExample(scope, proxy);
  const help = await call("ann", "start", { members: ["assistant"] });

  await call("ann", "send", { ...help, text: "@assistant hello" });

  await expect
    .poll(async () => texts((await call("ann", "messages", help)).items))
    .toEqual([expect.stringMatching(/^I am a script.*2 words.*once\.$/), "@assistant hello"]);
  expect(cuts).toBeGreaterThan(0);
});
