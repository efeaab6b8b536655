import { Retention } from "@postroom/chat-store/erase/retention";
import { RoomDraft } from "@postroom/chat-store/rules/draft";
import { corrupt } from "@postroom/chat-store/storage/damage";
import { AppendCommand, update } from "@postroom/chat-store/write/commands";
import { Registry } from "prom-client";
import { expect, vi } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { destroyRoom, onEveryBackEnd, openRoom, text } from "./support.js";

const ROWS = { allow_erase: true, retention_interval_ms: 10, journal_bytes_max: 2 ** 24 };
const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

/** Opens rooms whose messages have these ages. */
async function addRooms({ storage, conf }, names, retentionMs, agesMs) {
  const nowMs = Date.now();
  let states = [];
  for (const ageMs of agesMs) {
    const changes = names.map((name, at) => {
      const draft = new RoomDraft(name, states[at], nowMs - ageMs, conf);
      if (!states[at]) openRoom().decide(draft);
      draft.update({ retentionMs });
      draft.append(text(""));
      return draft.change();
    });
    expect(new Set(await storage.commit(changes))).toEqual(new Set(["stored"]));
    states = changes.map(({ state }) => state);
  }
}

function startRetention(scope, { storage, writer, conf }) {
  const [log, metrics] = [{ info: vi.fn(), error: vi.fn() }, new Registry()];
  const looks = vi.spyOn(storage, "expiredRooms");
  const retention = new Retention(storage, writer, conf, { log, metrics });
  scope.defer(() => retention.close());
  const moreLooks = (count) => {
    const wanted = looks.mock.calls.length + count;
    return expect.poll(() => looks.mock.calls.length).toBeGreaterThan(wanted);
  };
  const stateOf = async (name) => (await storage.room(name)).state;
  const firstSeqOf = (name) => expect.poll(async () => (await stateOf(name)).firstSeq);
  return { retention, log, metrics, moreLooks, stateOf, firstSeqOf };
}

/** Runs `meanwhile` once, when retention has measured a trim and is about to commit it. */
function beforeTrim({ writer }, meanwhile) {
  const run = writer.run.bind(writer);
  const spy = vi.spyOn(writer, "run").mockImplementation(async (...args) => {
    spy.mockRestore();
    await meanwhile();
    return run(...args);
  });
}

onEveryBackEnd((open) => {
  test("a room is trimmed by its own retention or else the conf's, and is then left alone", async ({
    scope,
  }) => {
    const store = await open(scope, { ...ROWS, retention_ms: 2 * DAY });
    const ages = [5 * DAY, 3 * DAY, 1.5 * DAY, MINUTE];
    const retentions = { conf: 0, shorter: DAY, longer: 4 * DAY, all: 1, never: Number.MAX_SAFE_INTEGER };
    for (const [name, retentionMs] of Object.entries(retentions))
      await addRooms(store, [name], retentionMs, ages);
    const { firstSeqOf } = startRetention(scope, store);

    for (const [name, firstSeq] of Object.entries({ conf: 3, shorter: 4, longer: 2, all: 5, never: 1 }))
      await firstSeqOf(name).toBe(firstSeq);
    await expect.poll(() => store.storage.expiredRooms(Date.now(), 2 * DAY, 10)).toEqual([]);
  });

  test("a room that is within its slack is not written to, and loses all that expired once it is past it", async ({
    scope,
  }) => {
    const store = await open(scope, { ...ROWS, retention_slack_ms_max: 10 * MINUTE });
    await addRooms(store, ["within"], 10 * DAY, [10 * DAY + MINUTE]);
    await addRooms(store, ["past"], 10 * DAY, [10 * DAY + 11 * MINUTE, 10 * DAY + MINUTE, DAY]);
    const { firstSeqOf, moreLooks, stateOf } = startRetention(scope, store);

    await firstSeqOf("past").toBe(3);
    await moreLooks(2);
    expect(await stateOf("within")).toMatchObject({ version: 1 });
  });

  test("a room whose oldest messages went by hand is no longer listed, and keeps the others", async ({
    scope,
  }) => {
    const store = await open(scope, ROWS);
    await addRooms(store, ["r"], DAY, [MINUTE]);
    const { state } = await store.storage.room("r");
    const lowered = { ...state, version: state.version + 1, oldestMs: 0 };
    await store.storage.commit([
      { room: "r", state: lowered, messages: [], cursors: [], tombstones: [], joinedOrLeft: [] },
    ]);
    const { stateOf, log } = startRetention(scope, store);

    await expect
      .poll(() => stateOf("r"))
      .toMatchObject({ oldestMs: state.oldestMs, firstSeq: 1, erasures: 0 });
    expect(log.info).not.toHaveBeenCalled();
  });

  test("more failing rooms than one look takes starve no other, are logged once, and are tried again", async ({
    scope,
  }) => {
    const store = await open(scope, ROWS);
    const failing = range(1, 300).map((n) => `bad-${n}`);
    await addRooms(store, failing, DAY, [3 * DAY]);
    await addRooms(store, ["good"], DAY, [2 * DAY]);
    const room = store.storage.room.bind(store.storage);
    const opens = vi
      .spyOn(store.storage, "room")
      .mockImplementation((name, atLeast) =>
        name === "good" ? room(name, atLeast) : Promise.reject(corrupt(name, "it is damaged")),
      );
    const { firstSeqOf, log, metrics } = startRetention(scope, store);
    const failingRooms = () =>
      expect.poll(() => metrics.getSingleMetricAsString("postroom_chat_retention_failing_rooms"));

    await firstSeqOf("good").toBe(2);
    await expect.poll(() => opens.mock.calls.filter(([name]) => name === "bad-1").length).toBeGreaterThan(2);
    await failingRooms().toMatch(/ 300$/);
    expect(log.error).toHaveBeenCalledTimes(300);
    opens.mockRestore();
    await failingRooms().toMatch(/ 0$/);
    await firstSeqOf("bad-300").toBe(2);
  });

  test("a listing that keeps failing is logged once, and is tried again", async ({ scope }) => {
    const store = await open(scope, ROWS);
    await addRooms(store, ["r"], DAY, [2 * DAY]);
    const { firstSeqOf, log } = startRetention(scope, store);
    for (const _ of range(1, 3)) store.storage.expiredRooms.mockRejectedValueOnce(new Error("unreadable"));

    await firstSeqOf("r").toBe(2);
    expect(log.error).toHaveBeenCalledTimes(1);
  });

  test("a retention that is raised just before a trim commits keeps the messages", async ({ scope }) => {
    const store = await open(scope, ROWS);
    await addRooms(store, ["r"], DAY, [2 * DAY, MINUTE]);
    beforeTrim(store, () => store.writer.run("r", update({ retentionMs: 3 * DAY })));
    const { moreLooks, stateOf, log } = startRetention(scope, store);

    await moreLooks(2);
    expect(await stateOf("r")).toMatchObject({ retentionMs: 3 * DAY, firstSeq: 1 });
    expect(log.error).not.toHaveBeenCalled();
  });

  test("a namesake that is opened just before a trim commits keeps its messages", async ({ scope }) => {
    const store = await open(scope, ROWS);
    await addRooms(store, ["r"], DAY, [2 * DAY]);
    beforeTrim(store, async () => {
      await destroyRoom(store.storage, "r");
      for (const command of [openRoom(), update({ retentionMs: DAY }), new AppendCommand(text("new"))])
        await store.writer.run("r", command);
    });
    const { moreLooks, stateOf } = startRetention(scope, store);

    await moreLooks(2);
    expect(await stateOf("r")).toMatchObject({ incarnation: 1, firstSeq: 2, headSeq: 2 });
  });

  test("a close leaves the rooms that are not begun", async ({ scope }) => {
    const store = await open(scope, ROWS);
    await addRooms(store, range(1, 100).map(String), DAY, [2 * DAY]);
    const { retention, log } = startRetention(scope, store);

    await new Promise((resolve) => beforeTrim(store, () => resolve(retention.close())));
    expect((await store.storage.expiredRooms(Date.now(), 0, 100)).length).toBeGreaterThan(50);
    expect(log.error).not.toHaveBeenCalled();
  });
});
