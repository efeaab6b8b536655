import { expect } from "vitest";
import { openSessionsOn } from "../../../../test/board/in-process.js";
import { test } from "../../../../test/support/test.js";
import { Dispatcher } from "../intake/dispatcher.js";
import { NoRoomForSession } from "../record/record.js";
import { postCommand } from "./commands.js";

const NO_ROOM = { reason: "LIMIT_REACHED", metadata: { row: "retention_bytes_max", limit: "67108864" } };
const blank = { paneId: "w1", persona: "", kind: "", threadId: "", ts: 0n, toPaneId: "", toPersona: "" };

/** A real store that can be made to fail altogether, or to have no room for new records. */
function withFaults(store, faults) {
  const record = (name) => {
    const real = store.record(name);
    const unlessAway =
      (method) =>
      async (...args) => {
        if (faults.away) throw new Error("the store is away");
        const isNew = method === "append" && !(await store.sessions()).includes(name);
        if (isNew && faults.full) throw new NoRoomForSession();
        return real[method](...args);
      };
    return {
      restore: unlessAway("restore"),
      since: unlessAway("since"),
      append: unlessAway("append"),
      wasReplaced: () => real.wasReplaced(),
      postsAfter: (ordinal) => real.postsAfter(ordinal),
      wantTurn() {},
    };
  };
  return { ...store, record };
}

async function openSessions(scope, rows = {}) {
  const faults = { away: false, full: false };
  const { context, sessions, host, logged } = await openSessionsOn(scope, rows, (store) =>
    withFaults(store, faults),
  );
  const { conf } = context;
  const write = (name, command) => sessions.useToWrite(name, (session) => session.write([command]));
  return {
    context,
    sessions,
    faults,
    logged,
    health: host.health,
    dispatcher: new Dispatcher(context, sessions, host.log),
    post: async (name, text) => (await write(name, postCommand(conf, { ...blank, text })))[0],
    texts: (name) =>
      sessions.use(name, async (session) => {
        await session.sync();
        return [...session.board.posts.index.outlines()].map(({ post }) => post.text);
      }),
  };
}

test("a session that the store has no room for is refused alone, and leaves no trace", async ({ scope }) => {
  const { context, sessions, faults, health, post, texts } = await openSessions(scope, { sessions_max: 2 });
  await post("old", "first");
  faults.full = true;

  const refused = await Promise.allSettled([post("new", "a"), post("new", "b")]);

  expect(refused).toMatchObject([{ reason: NO_ROOM }, { reason: NO_ROOM }]);
  expect(refused[0].reason.message).toMatch(/cannot reserve 67108864 bytes.*lower retention_bytes_max/);
  expect([await sessions.names(), sessions.loadedCount, context.unsavedBytes]).toEqual([["old"], 1, 0]);
  expect([await texts("new"), health.serving]).toEqual([[], true]);
  expect(await post("old", "second")).toMatchObject({ durable: true });

  faults.full = false;
  expect(await post("new", "c")).toMatchObject({ post: { ordinal: 1 }, durable: true });
  expect(await sessions.names()).toEqual(["new", "old"]);
});

test("a refused session that is being watched is not listed, and takes no place", async ({ scope }) => {
  const { sessions, faults, post } = await openSessions(scope, { sessions_max: 1 });
  faults.full = true;

  await sessions.use("watched", async () => {
    await expect(post("watched", "a")).rejects.toMatchObject(NO_ROOM);
    expect(await sessions.names()).toEqual([]);
    faults.full = false;
    expect(await post("other", "b")).toMatchObject({ durable: true });
  });
});

test.for([
  ["had been read", true],
  ["had never been read", false],
])("live-only posts wait for room on a healthy board, if the record %s", async ([, wasRead], { scope }) => {
  const board = await openSessions(scope, { batch_entries_max: 2, session_idle_ms: 0 });
  const { sessions, faults, health, post, texts } = board;
  const early = ["a", "b", "c", "d", "e"];
  await sessions.use("new", async (session) => {
    if (wasRead) await session.sync();
    faults.away = true;
    for (const text of early) expect(await post("new", text)).toMatchObject({ durable: false });
  });
  expect(health.serving).toBe(false);

  Object.assign(faults, { away: false, full: true });
  await expect(post("new", "refused")).rejects.toMatchObject(NO_ROOM);
  await sessions.upkeep();
  await sessions.upkeep();

  expect([await texts("new"), await sessions.names()]).toEqual([early, ["new"]]);
  expect([health.serving, sessions.saved]).toEqual([true, false]);
  expect(board.logged.filter(({ msg }) => msg.includes("has room"))).toHaveLength(1);

  faults.full = false;
  await sessions.upkeep();
  expect([sessions.saved, board.context.unsavedBytes]).toEqual([true, 0]);
  await sessions.upkeep();
  expect([sessions.loadedCount, await texts("new")]).toEqual([0, early]);
});

test("NATS messages for a session with no room are counted and logged, and hold up no other", async ({
  scope,
}) => {
  const { sessions, faults, logged, dispatcher, post, texts } = await openSessions(scope);
  await post("old", "first");
  faults.full = true;
  const message = (name) => ({ subject: `${name}.board.post`, data: Buffer.from('{"text": "by NATS"}') });

  await dispatcher.dispatch(["new", "old", "new"].map(message), new AbortController().signal);

  expect([await texts("old"), await texts("new")]).toEqual([["first", "by NATS"], []]);
  expect(await sessions.use("new", ({ tallies }) => tallies.undecodable)).toBe(2);
  expect(logged).toMatchObject([{ session: "new", refusal: expect.stringContaining("cannot reserve") }]);
  expect(await sessions.names()).toEqual(["old"]);
});
