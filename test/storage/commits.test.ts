import { status } from "@grpc/grpc-js";
import * as commands from "@postroom/chat-store/write/commands";
import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { bodiesOf, destroyRoom, onEveryBackEnd, openRoom, text } from "./support.js";

const append = (...args) => new commands.AppendCommand(text(...args));
const namesOf = async (storage, query) =>
  (await storage.list({ prefix: "", after: "", limit: 100, ...query })).map(({ name }) => name);

onEveryBackEnd((open) => {
  test("one of several rivals commits to a version, and the listener hears of it", async ({ scope }) => {
    const { storage, listener, change } = await open(scope);
    const created = change("r");
    const creations = await Promise.all([storage.commit([created]), storage.commit([created])]);
    expect(creations.flat().sort()).toEqual(["conflict", "stored"]);

    const rivals = ["a", "b", "c"];
    const outcomes = await Promise.all(
      rivals.map((body) => storage.commit([change("r", created.state, (draft) => draft.append(text(body)))])),
    );
    const room = await storage.room("r");
    expect(await bodiesOf(room, 1, room.state.headSeq)).toEqual(
      rivals.filter((_, at) => outcomes[at][0] === "stored"),
    );
    await expect
      .poll(() => listener.roomChanged.mock.calls)
      .toMatchObject([
        ["r", { version: 1 }, []],
        ["r", { version: 2, headSeq: 1 }, []],
      ]);
  });

  test("each write of a commit wins or loses alone, and a check changes nothing", async ({ scope }) => {
    const { storage, change } = await open(scope, { inbox_rooms_max: 1 });
    const made = ["a", "b", "c", "d", "e"].map((name) => change(name));
    await storage.commit(made);
    const { state } = made[0];

    const outcomes = await storage.commit([
      change("a", state, (draft) => [draft.append(text("kept")), draft.cursors.join({ member: "bob" })]),
      change("b", { ...state, version: 7 }, (draft) => draft.append(text("stale"))),
      change("c", state, (draft) => [
        draft.append(text("crowded")),
        draft.cursors.join({ member: "carol" }),
        draft.cursors.join({ member: "bob" }),
      ]),
      change("absent", state, (draft) => draft.setClosed(true)),
      { room: "d", version: 1 },
      { room: "e", version: 0 },
      { room: "nowhere", version: 0 },
    ]);
    expect(outcomes).toEqual([
      "stored",
      "conflict",
      { fullInboxes: ["bob"] },
      "conflict",
      "stored",
      "conflict",
      "stored",
    ]);
    const listed = await storage.list({ prefix: "", after: "", limit: 10 });
    expect(listed.map(({ name, version }) => name + version)).toEqual(["a2", "b1", "c1", "d1", "e1"]);
    expect([await namesOf(storage, { member: "bob" }), await namesOf(storage, { member: "carol" })]).toEqual([
      ["a"],
      [],
    ]);
  });

  test("the writer gives many rooms one flush", async ({ scope }) => {
    const { storage, writer } = await open(scope);
    const names = range(1, 100).map(String);
    await Promise.all(names.map((name) => writer.run(name, openRoom())));
    const commit = vi.spyOn(storage, "commit");
    await Promise.all(names.flatMap((name) => ["a", "b"].map((body) => writer.run(name, append(body)))));
    expect(commit.mock.calls.map(([writes]) => writes.length)).toEqual([100]);
  });

  test("a retry is known by its key, also where a new append would be refused", async ({ scope }) => {
    const first = await open(scope);
    await first.writer.run("r", openRoom());
    await first.writer.run("r", append("a"));
    const { writer } = await first.reopen();

    const results = await Promise.all(
      [append("b"), append("a"), append("a", { sender: "al" })].map((one) => writer.run("r", one)),
    );
    expect(results).toMatchObject([{ seq: 2 }, { seq: 1, duplicate: true }, { seq: 3, duplicate: false }]);
    await writer.run("r", commands.setClosed(true));
    expect(await writer.run("r", append("a"))).toMatchObject({ seq: 1, duplicate: true });
    await expect(writer.run("r", append("c"))).rejects.toMatchObject({ reason: "ROOM_CLOSED" });
  });

  test("a full inbox refuses only the join that needs it", async ({ scope }) => {
    const { storage, writer } = await open(scope, { inbox_rooms_max: 1 });
    await writer.run("a", openRoom(["bob"]));
    await writer.run("b", openRoom());
    const batch = [commands.join({ member: "bob" }), commands.join({ member: "carol" }), append("hello")];
    const results = await Promise.allSettled(batch.map((command) => writer.run("b", command)));
    expect(results).toMatchObject([
      { reason: { reason: "LIMIT_REACHED" } },
      { value: { joined: true } },
      { value: { seq: 1 } },
    ]);

    await destroyRoom(storage, "a");
    expect(await writer.run("b", commands.join({ member: "bob" }))).toMatchObject({ joined: true });
  });

  test("lists are exact, and in the order of code points", async ({ scope }) => {
    const { storage, writer } = await open(scope);
    const names = ["B", "a", "a%", "a'", "a/1", "a\uffff", "a\u{10ffff}\u{10ffff}", "b", "é"];
    await Promise.all(names.map((name) => writer.run(name, openRoom(["bob"]))));
    await writer.run("a%", commands.leave({ member: "bob", mustBeIn: false }));
    await destroyRoom(storage, "b");

    expect(await namesOf(storage, { markers: "named" })).toEqual(names);
    expect(await namesOf(storage, {})).toEqual(names.filter((name) => name !== "b"));
    expect(await namesOf(storage, { prefix: "a", after: "a%\0x", limit: 4 })).toEqual(names.slice(3, 7));
    expect(await namesOf(storage, { prefix: "a%" })).toEqual(["a%"]);
    expect(await namesOf(storage, { member: "bob" })).toEqual(
      names.filter((name) => name !== "a%" && name !== "b"),
    );
    expect((await storage.room("b")).state).toMatchObject({ destroyed: true, incarnation: 1 });
  });

  test("what was acknowledged is kept when the store is closed under a writer", async ({ scope }) => {
    const { writer, reopen } = await open(scope);
    await writer.run("r", openRoom());
    let acknowledged = 0;
    const writing = (async () => {
      for (;;) acknowledged = (await writer.run("r", append(`m${acknowledged}`))).seq;
    })();
    const stopped = expect(writing).rejects.toMatchObject({ code: status.UNAVAILABLE });
    await expect.poll(() => acknowledged).toBeGreaterThan(0);
    const { storage } = await reopen();
    await stopped;
    expect((await storage.room("r")).state.headSeq).toBeGreaterThanOrEqual(acknowledged);
  });

  test("a staged room shows only once it is published, and never over another", async ({ scope }) => {
    const { storage, change, reopen } = await open(scope);
    const [winner, loser] = [storage.stage("r"), storage.stage("r")];
    const first = change("r", undefined, (draft) => [
      draft.append(text("one")),
      draft.cursors.join({ member: "bob" }),
    ]);
    await winner.add({
      ...first,
      state: { ...first.state, deletedCount: 1 },
      tombstones: [{ seq: 2, headSeq: 2, index: 0 }],
    });
    await winner.add(change("r", winner.room.state, (draft) => draft.append(text("two"))));
    await loser.add(change("r", undefined, (draft) => draft.append(text("loser"))));
    expect(await winner.room.seqOfKey("two\0alice")).toBe(2);
    expect([
      await storage.room("r"),
      await namesOf(storage, {}),
      await namesOf(storage, { member: "bob" }),
    ]).toEqual([undefined, [], []]);

    expect([await winner.publish(), await loser.publish()]).toEqual(["stored", "conflict"]);
    await Promise.all([winner.discard(), loser.discard()]);
    const later = (await reopen()).storage;
    const room = await later.room("r");
    expect([await bodiesOf(room, 1, 2), await room.undeletedSeqs(1, 2, 5)]).toEqual([["one", "two"], [1]]);
    expect(await namesOf(later, { member: "bob" })).toEqual(["r"]);
  });

  test("of two imports into one destroyed name, one wins, and no other import is harmed", async ({
    scope,
  }) => {
    const { storage, writer, change } = await open(scope);
    await writer.run("r", openRoom());
    await destroyRoom(storage, "r");
    const staged = ["r", "r", "other"].map((name) => storage.stage(name));
    for (const one of staged) await one.add(change(one.room.name));
    expect(await Promise.all(staged.map((one) => one.publish()))).toEqual(["stored", "conflict", "stored"]);
    expect((await storage.room("r")).state).toMatchObject({ destroyed: false, incarnation: 1 });
  });

  test("the change log gives each room that changed since a point, across a restart", async ({ scope }) => {
    const first = await open(scope);
    for (const name of ["a", "b", "c", "d"]) await first.writer.run(name, openRoom());
    const since = await first.storage.changes.now();
    await first.storage.records.write("group/1/slots", { since }, 0);
    for (const name of ["d", "b", "d", "c"]) await first.writer.run(name, append(name, { key: "" }));

    const { changes } = (await first.reopen()).storage;
    const through = await changes.now();
    const changed = [];
    for (let after = since; after < through; ) {
      const { rooms, reached } = await changes.between(after, through, 2);
      changed.push(...rooms.keys());
      after = reached;
    }
    expect(changed).toEqual(["b", "d", "c"]);
  });

  test("records are compared and set, listed in order, and removed", async ({ scope }) => {
    const first = await open(scope);
    const keys = ["g/1", "g/2", "g/é", "h"];
    const racing = [...keys, "g/1"].map((key, at) => first.storage.records.write(key, { at }, 0));
    expect(await Promise.all(racing)).toEqual([true, true, true, true, false]);

    const { records } = (await first.reopen()).storage;
    const { revision } = await records.read("g/2");
    expect([await records.write("g/2", [2], revision), await records.write("g/2", [3], revision)]).toEqual([
      true,
      false,
    ]);
    expect(await records.list("g/", "g/1", 5)).toMatchObject([
      { key: "g/2", value: [2] },
      { key: "g/é", value: { at: 2 } },
    ]);
    expect(await records.write("h", null, (await records.read("h")).revision)).toBe(true);
    expect(await records.read("h")).toBeUndefined();
  });
});
