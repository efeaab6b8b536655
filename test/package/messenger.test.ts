import { readdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { expect } from "vitest";
import { BACK_ENDS, startChat } from "../chat/support.js";
import { Child } from "../support/child.js";
import { repoRoot } from "../support/scope.js";
import { test } from "../support/test.js";

/** The example in an empty folder, and a function that calls it as a user. */
async function startExample(scope, { address }) {
  const cwd = scope.tempDir();
  const env = { POSTROOM_CHAT_ADDRESS: address, PORT: "0" };
  const child = new Child(scope, process.execPath, [join(repoRoot, "examples/messenger/server.js")], {
    cwd,
    env,
  });
  const [url] = await child.printed(/http:\S+(?=\n)/);
  const request = (user, line, body) => {
    const [method, path] = line.split(" ");
    return fetch(url + path, { method, headers: { "x-user": user }, body: JSON.stringify(body) });
  };
  return {
    child,
    cwd,
    /** Gives the answer, or the status of a failure. */
    async call(...args) {
      const response = await request(...args);
      return response.ok ? response.json() : response.status;
    },
    /** Connects a device and waits for its backlog. Gives a function from a type to its events so far. */
    async connect(user, device) {
      const events = [];
      const { body } = await request(user, `GET /devices/${device}/events`);
      createInterface(Readable.fromWeb(body))
        .on("line", (line) => line && events.push(JSON.parse(line.slice("data: ".length))))
        .on("error", () => {});
      await expect.poll(() => events).toContainEqual({ type: "caught_up" });
      return (type) => events.filter((event) => event.type === type);
    },
  };
}

const texts = (events) => events.map(({ text, emoji }) => text ?? emoji);

test.for(BACK_ENDS)(
  "the example messenger runs on the %s store, through a kill of the server and one of itself",
  async (store, { scope }) => {
    const { service } = await startChat(scope, store);
    const first = await startExample(scope, service);
    const { call } = first;
    await call("ann", "PUT /rooms/team", { title: "Team", members: ["bob"] });
    await call("bob", "PUT /rooms/lunch", { title: "Lunch", members: ["ann"] });
    await call("ann", "POST /rooms/lunch/messages", { text: "Noodles?", key: "a1" });
    const [annsPhone, bobsPhone] = await Promise.all(
      ["ann", "bob"].map((user) => first.connect(user, "phone")),
    );
    await call("ann", "POST /rooms/team/messages", { text: "Ship at noon", key: "a2" });

    await service.child.kill("SIGKILL");
    const editing = call("ann", "PATCH /rooms/team/messages/1", { text: "Ship at one", key: "a3" });
    await service.start();
    expect(await editing).toEqual({ seq: 2 });

    await call("bob", "POST /rooms/lunch/messages/1/reactions", { emoji: "👍", key: "b1" });
    await call("bob", "PATCH /rooms/team", { title: "Release" });
    // An inbox keeps no order between rooms.
    await expect.poll(() => texts(bobsPhone("message")).sort()).toEqual(["Noodles?", "Ship at noon", "👍"]);
    await expect.poll(() => bobsPhone("edit")).toMatchObject([{ room: "team", of: 1, text: "Ship at one" }]);
    await call("bob", "POST /rooms/team/receipts", { device: "phone", delivered: 2, read: 1 });
    await expect
      .poll(() => annsPhone("member"))
      .toContainEqual({ type: "member", room: "team", member: "bob", joined: true, delivered: 2, read: 1 });
    await expect
      .poll(() => annsPhone("title"))
      .toContainEqual({ type: "title", room: "team", title: "Release" });

    await first.child.kill("SIGKILL");
    const second = await startExample(scope, service);
    expect(readdirSync(first.cwd)).toEqual([]);
    expect(
      await second.call("ann", "POST /rooms/team/messages", { text: "Ship at noon", key: "a2" }),
    ).toEqual({ seq: 1 });
    expect(await second.call("bob", "GET /rooms")).toMatchObject([
      { title: "Release", badge: 0, last: { text: "Ship at one", edited: true } },
      { title: "Lunch", badge: 1, last: { text: "Noodles?" } },
    ]);
    const missed = async (device) => texts((await second.connect("bob", device))("message")).sort();
    expect(await missed("phone")).toEqual(["Noodles?", "👍"]);
    expect(await missed("laptop")).toEqual(["Noodles?", "Ship at noon", "👍"]);
    await second.call("bob", "DELETE /devices/phone");
    expect(await missed("phone")).toHaveLength(3);

    expect([
      await second.call("eve", "GET /rooms/team/messages"),
      await second.call("bob", "DELETE /rooms/team/messages/1"),
      await second.call("bob", "PATCH /rooms/team/messages/1", { text: "Never" }),
      await second.call("bob", "GET /rooms/absent/messages"),
    ]).toEqual([403, 403, 400, 404]);
    expect(texts((await second.call("bob", "GET /rooms/team/messages")).messages)).toEqual(["Ship at one"]);

    expect(await second.call("eve", "PUT /rooms/team/members/eve")).toBe(403);
    await second.call("bob", "PUT /rooms/team/members/cy");
    expect(await second.call("cy", "GET /rooms/team/messages")).toEqual({ messages: [] });
    await second.call("cy", "PUT /rooms/team/members/bob");
    expect((await second.call("bob", "GET /rooms/team/messages")).messages).toHaveLength(1);
    await second.call("cy", "DELETE /rooms/team");
    expect(await second.call("cy", "POST /rooms/team/messages", { text: "Hello?" })).toBe(403);
    expect((await second.connect("cy", "phone"))("left")).toEqual([{ type: "left", room: "team" }]);

    await second.call("ann", "DELETE /rooms/team/messages/1");
    expect(await second.call("bob", "GET /rooms/team/messages")).toEqual({ messages: [] });
  },
);
