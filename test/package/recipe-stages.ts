// The stages for the fragments in docs/recipes.md.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { all, bodies, chatClient, say, startWithRoom } from "../client/support.js";
import { range } from "../support/range.js";
import { runUntil, stage } from "./stage.js";

/** A search index whose `entries` are by "room/seq". */
function memoryIndex() {
  const entries = {};
  const removeWhere = (room, chosen) => {
    for (const key of Object.keys(entries)) {
      if (key.startsWith(`${room}/`) && chosen(Number(key.split("/")[1]))) delete entries[key];
    }
  };
  return {
    entries,
    put: (room, seq, text) => Object.assign(entries, { [`${room}/${seq}`]: text }),
    remove: (room, seq) => removeWhere(room, (each) => each === seq),
    removeThrough: (room, seq) => removeWhere(room, (each) => each <= seq),
    removeRoom: (room) => removeWhere(room, () => true),
  };
}

export const RECIPE_STAGES = [
  stage("recipes", "function directChat", async (scope, run) => {
    const { chat } = await startWithRoom(scope);
    const room = await run({ chat, secret: "secret" }, 'directChat("ann", "bob")');
    expect(room).not.toMatch(/ann|bob/);
    expect(await bodies(chat, room)).toHaveLength(2);
    await expect(chat.subscribe({ room, member: "eve" }).next()).rejects.toThrow("NOT_A_MEMBER");
  }),

  stage("recipes", "function requireAdmin", async (scope, run) => {
    const { chat } = await startWithRoom(scope);
    const room = "group-1";
    const { add, remove } = await run({ chat }, "{ add, remove }");

    await expect(add("bob", room, "bob")).rejects.toThrow("NOT_A_MEMBER");
    await expect(remove("cy", room, "ann")).rejects.toThrow("cy is not an admin");
    await expect(chat.as("bob").fetch({ room })).rejects.toThrow("NOT_A_MEMBER");
    expect((await chat.as("bob").inbox().next()).value).toEqual({ type: "left", room });
    expect(await all(chat.listMembers({ room }))).toMatchObject([{ member: "ann" }, { member: "cy" }]);
    expect(await bodies(chat.as("ann"), room)).toHaveLength(1);
    expect(await bodies(chat.as("cy"), room)).toEqual([]);
  }),

  stage("recipes", "function sidebar", async (scope, run) => {
    const { chat } = await startWithRoom(scope);
    for (const n of range(1, 20)) await chat.openRoom({ room: `quiet-${n}`, members: ["bob"] });
    await chat.joinRoom({ room: "r", member: "bob" });
    await chat.append(say("hello"));
    const sidebar = await run({ chat }, "sidebar");

    const first = await sidebar("bob");
    const second = await sidebar("bob", first.nextPageToken);

    expect(first.badge).toBe(1);
    expect(second).toMatchObject({ rows: [{ preview: "", badge: 0 }], nextPageToken: "" });
    expect(first.rows).toContainEqual({ room: "r", preview: "hello", badge: 1 });
  }),

  stage("recipes", 'group: "push"', async (scope, run) => {
    const { chat } = await startWithRoom(scope, { page_size_default: 2 });
    for (const member of ["alice", "bob", "cy"]) await chat.joinRoom({ room: "r", member });
    await chat.updateMember({ room: "r", member: "cy", muted: true });
    const pushes = [];
    const running = run({
      chat,
      push: (member, { body, badge }) => pushes.push(`${member} ${body} ${badge}`),
    });
    await expect.poll(() => all(chat.listGroups())).toHaveLength(1);
    const expectPushes = (...expected) =>
      expect
        .poll(() => pushes)
        .toEqual(expected)
        .then(() => pushes.splice(0));

    await chat.append(say("plain"));
    await expectPushes("bob plain 1");
    await chat.append(say("mention", { mentions: ["cy", "stranger"] }));
    await expectPushes("bob mention 2", "cy mention 1");
    await chat.append(say("+", { reactsToSeq: 1 }));
    await chat.append(say("edit", { replacesSeq: 1 }));
    await chat.append(say("notice", { silent: true }));
    await chat.append(say("quiet", { silent: true, mentions: ["cy"] }));
    await runUntil(chat, running, () => expect(pushes).toEqual(["cy quiet 2"]));
  }),

  stage("recipes", "function reindex", async (scope, run) => {
    const { server, chat } = await startWithRoom(scope, { allow_erase: true });
    const worker = chatClient(scope, { address: server.address });
    const index = memoryIndex();
    const running = run({ chat: worker, index });
    const expectEntries = (entries) => expect.poll(() => index.entries).toEqual(entries);

    await chat.append(say("one"));
    await chat.append(say("reply", { parentSeq: 1 }));
    await chat.append(say("+", { reactsToSeq: 1 }));
    for (const body of ["second", "third"]) await chat.append(say(body, { replacesSeq: 2 }));
    await chat.append(say("six"));
    await expectEntries({ "r/1": "one", "r/2": "third", "r/6": "six" });

    // Only a restore sends this event, so a stand-in for the feed does.
    const restored = memoryIndex();
    restored.put("r", 7, "lost");
    const consume = () => [{ type: "rewound", room: "r", toSeq: 6 }];
    await run({
      chat: { consume, fetch: chat.fetch.bind(chat), history: chat.history.bind(chat) },
      index: restored,
    });
    expect(restored.entries).toEqual(index.entries);

    await chat.deleteMessage({ room: "r", seq: 5 });
    await expectEntries({ "r/1": "one", "r/2": "second", "r/6": "six" });
    await chat.eraseMessages({ room: "r", seqs: [4] });
    await expectEntries({ "r/1": "one", "r/2": "reply", "r/6": "six" });
    await chat.deleteMessage({ room: "r", seq: 6 });
    await expectEntries({ "r/1": "one", "r/2": "reply" });
    await chat.trimRoom({ room: "r", throughSeq: 1 });
    await expectEntries({ "r/2": "reply" });
    await chat.destroyRoom({ room: "r" });
    await runUntil(worker, running, () => expect(index.entries).toEqual({}));
  }),

  stage("recipes", "loop.passOver", async (scope, run) => {
    const { chat } = await startWithRoom(scope);
    for (const body of ["one", "two"]) await chat.append(say(body));
    const handle = vi.fn(({ seq }) => seq === 1 && Promise.reject(new Error("poison")));
    for (let attempt = 1; attempt < 5; attempt++)
      await expect(run({ chat, handle })).rejects.toThrow("poison");
    const running = run({ chat, handle });
    await expect.poll(() => all(chat.listGroups())).toMatchObject([{ lag: 0, passedOver: [{ seq: 1 }] }]);
    await runUntil(chat, running, () => expect(handle).toHaveBeenCalledWith({ type: "caught_up" }));
  }),

  stage("recipes", "function answer", async (scope, run) => {
    const { chat } = await startWithRoom(scope);
    for (const member of ["alice", "assistant"]) await chat.joinRoom({ room: "r", member });
    await chat.append(say("Helo"));
    await chat.append(say("Hello", { replacesSeq: 1 }));
    const question = { room: "r", ...(await chat.append(say("there"))) };
    const model = (context) => context.map(({ body }) => `<${body}>`);
    const answer = await run({ chat, model }, "answer");

    const pieces = [];
    for await (const { type, sender, body } of chat.as("alice").subscribe({ room: "r" })) {
      if (type === "caught_up") await answer(question);
      if (type === "signal") pieces.push(`${body}`);
      if (type === "message" && sender === "assistant") break;
    }
    await answer(question);

    expect(pieces).toEqual(["<Hello>", "<there>"]);
    expect(await bodies(chat)).toEqual(["Helo", "Hello", "there", "<Hello><there>"]);
  }),

  stage("recipes", "retentionMs", async (scope, run) => {
    const { chat } = await startWithRoom(scope, { allow_erase: true });
    await run({ chat, room: "r" });
    expect(await chat.getRoom({ room: "r" })).toMatchObject({ retentionMs: 2_592_000_000 });
  }),

  stage("recipes", "chat.eraseMember", async (scope, run) => {
    const { chat } = await startWithRoom(scope, { allow_erase: true });
    for (const room of ["direct-1", "group"]) {
      await chat.openRoom({ room, members: ["ann", "bob"] });
      await chat.as("ann").append({ room, kind: 1, body: `in ${room}` });
      await chat.as("bob").append({ room, kind: 1, body: "from bob", mentions: ["ann"] });
    }
    await chat.ack({ room: "group", member: "ann", device: "phone", readSeq: 2 });
    const file = join(scope.tempDir(), "ann.jsonl");

    await run({ chat, file });

    const lines = readFileSync(file, "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(lines.flatMap(({ body }) => body ?? [])).toEqual(["in direct-1", "in group"]);
    expect(lines.flatMap(({ readSeq }) => readSeq ?? [])).toEqual([0, 2]);
    expect(lines.flatMap(({ name }) => name ?? [])).toEqual(["phone"]);
    expect((await all(chat.listRooms())).map(({ name }) => name)).toEqual(["group", "r"]);
    expect(await all(chat.history({ room: "group" }))).toMatchObject([
      { deleted: true, sender: "" },
      { sender: "bob", mentions: [] },
    ]);
  }),
];
