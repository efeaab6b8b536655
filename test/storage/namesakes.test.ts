import * as commands from "@postroom/chat-store/write/commands";
import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { bodiesOf, compact, destroyRoom, JOB, onEveryBackEnd, openRoom, text } from "./support.js";

const append = (...args) => new commands.AppendCommand(text(...args));
const appendAll = (writer, room, bodies) => Promise.all(bodies.map((body) => writer.run(room, append(body))));
const numbered = (prefix, count) => range(0, count - 1).map((at) => `${prefix}${at}`);

onEveryBackEnd((open) => {
  test("a room that is opened again goes on from the old head", async ({ scope }) => {
    const first = await open(scope);
    await first.writer.run("r", openRoom(["bob"]));
    await appendAll(first.writer, "r", numbered("old", 200));
    await destroyRoom(first.storage, "r");
    expect((await first.storage.room("r")).state).toMatchObject({ destroyed: true, headSeq: 200 });

    const second = await first.reopen();
    expect(await second.writer.run("r", openRoom())).toMatchObject({
      openedSeq: 200,
      firstSeq: 201,
      bodyBytes: 0,
      trimmedBytes: 0,
      membersOnly: false,
      memberCount: 0,
    });
    expect(await (await second.storage.room("r")).lastMessageSeq()).toBe(0);
    await appendAll(second.writer, "r", numbered("new", 300));
    await second.writer.run("r", commands.deleteMessage(500));
    await second.storage.compactor.reclaim(JOB, true);

    const room = await (await second.reopen()).storage.room("r");
    expect(await bodiesOf(room, 201, 202)).toEqual(["new0", "new1"]);
    expect([
      await room.badge("bob", 0, 1000),
      await room.countDeletedAfter(0),
      await room.lastMessageSeq(),
    ]).toEqual([299, 1, 499]);
  });

  test("it knows the keys of every earlier room, through compactions and restarts", async ({ scope }) => {
    let store = await open(scope);
    const bodies = [];
    const expectAllKnown = async () => {
      const room = await store.storage.room("r");
      const keys = bodies.map((body) => `${body}\0alice`);
      expect(await Promise.all(keys.map((key) => room.seqOfKey(key)))).toEqual(range(1, keys.length));
      expect(keys.filter((key) => !room.mayHoldKey(key))).toEqual([]);
      expect(await room.seqOfKey("never\0alice")).toBeUndefined();
      const listed = new Set();
      for await (const page of room.trimmedKeys()) for (const [, seq] of page) listed.add(seq);
      expect(listed.size).toBe(room.state.firstSeq - 1);
    };
    const restart = async () => {
      store = await store.reopen();
    };
    const nothing = async () => {};
    const steps = [nothing, nothing, () => compact(store), restart, () => compact(store).then(restart)];

    for (const [round, step] of [...steps, ...steps].entries()) {
      const whileDestroyed = round < steps.length;
      await store.writer.run("r", openRoom());
      if (round > 0) await expectAllKnown();
      const added = numbered(`${(round * 7) % 10}-`, round === 1 ? 2500 : 60);
      bodies.push(...added);
      await appendAll(store.writer, "r", added);
      if (!whileDestroyed) await step();
      await destroyRoom(store.storage, "r");
      if (whileDestroyed) await step();
      await expectAllKnown();
    }
  });

  test("a marker whose name is hidden still guards its name, and takes an import", async ({ scope }) => {
    const store = await open(scope);
    const { storage, writer, change } = store;
    await writer.run("r", openRoom());
    await writer.run("r", append("old"));
    await destroyRoom(storage, "r");
    await compact(store);
    expect(await storage.commit([change("r")])).toEqual(["conflict"]);

    const staged = storage.stage("r");
    await staged.add(change("r", undefined, (draft) => draft.append(text("imported"))));
    expect(await staged.publish()).toBe("stored");
    await compact(store);
    const room = await storage.room("r");
    expect([await bodiesOf(room, 1, 1), await room.seqOfKey("old\0alice")]).toEqual([
      ["imported"],
      undefined,
    ]);
    expect(await storage.list({ prefix: "", after: "", limit: 9, markers: "all" })).toMatchObject([
      { name: "r" },
    ]);
  });

  test("lists, the change log and later compactions pass over markers", async ({ scope }) => {
    const store = await open(scope);
    const { storage, writer } = store;
    const names = numbered("gone", 300);
    const since = await storage.changes.now();
    await Promise.all([...names, "kept"].map((name) => writer.run(name, openRoom())));
    await Promise.all(names.map((name) => destroyRoom(storage, name)));
    const listed = async (markers) =>
      (await storage.list({ prefix: "", after: "", limit: 1000, markers })).map(({ name }) => name);
    const changed = async () => [
      ...(await storage.changes.between(since, await storage.changes.now(), 1000)).rooms.keys(),
    ];
    expect(await listed()).toEqual(["kept"]);
    expect([(await listed("named")).length, (await changed()).length]).toEqual([301, 301]);

    await compact(store);
    expect([await listed(), await listed("named"), await changed()]).toEqual([["kept"], ["kept"], ["kept"]]);
    expect(await listed("all")).toHaveLength(301);
    const reads = vi.spyOn(storage, "room");
    await compact(store);
    expect(new Set(reads.mock.calls.map(([name]) => name))).toEqual(new Set(["kept"]));
  });

  test("a room that is destroyed while it is scrubbed is scrubbed again as a marker", async ({ scope }) => {
    const store = await open(scope);
    const { storage, writer } = store;
    await writer.run("r", openRoom());
    await writer.run("r", append("first"));
    await destroyRoom(storage, "r");
    await writer.run("r", openRoom());
    const { scrub } = storage.compactor;
    vi.spyOn(storage.compactor, "scrub").mockImplementationOnce(async (name, job) => {
      await Promise.all([scrub.call(storage.compactor, name, job), destroyRoom(storage, "r")]);
    });

    await compact(store);
    expect(await storage.list({ prefix: "", after: "", limit: 9, markers: "named" })).toEqual([]);
    expect(await (await storage.room("r")).seqOfKey("first\0alice")).toBe(1);
  });
});
