import { expect } from "vitest";
import { publish } from "../board/support.js";
import { exportText, follow, message } from "../chat/support.js";
import { managerOf, STREAMS } from "../cluster/support.js";
import { compact, SECRET, secretsIn } from "../compact/support.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { accountWith, refusedStart, serving } from "./support.js";

const BOUND = 2_000_000;
const ROOMS = range(1, 8).map((n) => `room-${n}`);

function startDemandingBroker(scope) {
  return startNats(scope, { sync: false, lines: accountWith("max_bytes_required: true") });
}

async function boundsOf(broker) {
  const { streams } = await managerOf(broker);
  const infos = await Promise.all(STREAMS.map((stream) => streams.info(stream)));
  return infos.map(({ config }) => [config.max_bytes, config.discard]);
}

/** Appends bodies of each size in turn until one is refused. It gives the texts stored in each room. */
async function fill({ client }, sizes) {
  const stored = new Map(ROOMS.map((room) => [room, []]));
  for (const room of ROOMS) await client.openRoom({ room });
  let count = 0;
  for (const size of sizes) {
    let refusal;
    while (!refusal && count < 200) {
      const [room, text] = [ROOMS[count % ROOMS.length], `${count++}`.padEnd(size, "x")];
      await client.append(message(room, text)).then(
        () => stored.get(room).push(text),
        (error) => {
          refusal = error;
        },
      );
    }
    expect(refusal).toMatchObject({ reason: "LIMIT_REACHED", metadata: { row: "stream_bytes_max" } });
  }
  return stored;
}

async function expectReadable(replica, stored) {
  for (const [room, texts] of stored) expect(await replica.texts(room)).toEqual(texts);
  const [[room, texts]] = stored;
  expect((await replica.client.listRooms()).rooms.map(({ name }) => name)).toEqual(ROOMS);
  expect((await replica.client.getRoom({ room })).room.headSeq).toBe(texts.length);
  expect((await exportText(replica.client, room)).length).toBeGreaterThan(texts.join("").length);
  const subscriber = follow(replica.client.subscribe({ room, member: "ann" }));
  await expect.poll(() => subscriber.seqs()).toEqual(range(1, texts.length));
}

test("where the account requires bounds, chat-store names the row that sets them", async ({ scope }) => {
  const { url } = await startDemandingBroker(scope);

  expect(await refusedStart(scope, "chat-store", url)).toContain("stream_bytes_max");
});

test("where the account requires bounds, the board works as shipped", async ({ scope }) => {
  const broker = await startDemandingBroker(scope);
  const board = await serving(scope, "board", broker.url);

  expect(await board.write(1)).toBe(true);
  publish(await broker.connect(), "post", { text: "by NATS" });

  await expect.poll(() => board.texts()).toEqual(["1", "by NATS"]);
});

test("stream_bytes_max bounds streams that were made without it", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const chat = await serving(scope, "chat-store", broker.url);
  await chat.write(1);
  expect(await boundsOf(broker)).toEqual(STREAMS.map(() => [-1, expect.any(String)]));

  await chat.service.restart("SIGTERM", { stream_bytes_max: BOUND });
  await chat.healthIs("SERVING");
  expect(await boundsOf(broker)).toEqual(STREAMS.map(() => [BOUND, "new"]));
  expect(await chat.texts()).toEqual(["1"]);
});

test.for([
  // The last sizes leave no space even for the smallest record.
  ["log", [100_000, 10_000, 1000, 3]],
  // A body of this size goes straight into pages.
  ["stream of pages", [600_000]],
])(
  "a full %s refuses appends and keeps all readable, until its bound is raised",
  async ([, sizes], { scope }) => {
    const broker = await startDemandingBroker(scope);
    const chat = await serving(scope, "chat-store", broker.url, { stream_bytes_max: BOUND });
    expect(await boundsOf(broker)).toEqual(STREAMS.map(() => [BOUND, "new"]));

    const stored = await fill(chat, sizes);
    // Each read may write a probe, so these use up what space is left.
    for (const _ of range(1, 20)) await chat.client.listRooms();
    await expectReadable(chat, stored);
    await chat.service.restart();
    await expectReadable(chat, stored);

    await chat.service.restart("SIGTERM", { stream_bytes_max: 4 * BOUND });
    await chat.healthIs("SERVING");
    const [room, text] = [ROOMS[0], "more".padEnd(sizes[0], "x")];
    await chat.write(1, text, room);
    expect(await chat.texts(room)).toEqual([...stored.get(room), text]);
  },
);

test("Compact frees a full log though a rewrite is due, which the next call then does", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const rows = { stream_bytes_max: BOUND, allow_erase: true, compact_grace_ms: 20 };
  const chat = await serving(scope, "chat-store", broker.url, rows);
  const { client } = chat;
  for (const room of ["gone", "kept"]) await client.openRoom({ room });
  for (const _ of range(1, 20)) await client.append(message("gone", SECRET.repeat(2000)));
  await client.append(message("kept", SECRET));
  await client.destroyRoom({ room: "gone" });
  await client.eraseMessages({ room: "kept", seqs: [1] });
  await fill(chat, [100_000, 10_000, 1000, 3]);

  await expect(compact(client)).rejects.toMatchObject({ reason: "LIMIT_REACHED" });
  expect(await client.append(message("kept", "there is room"))).toMatchObject({ seq: 2 });
  await compact(client);
  expect(await secretsIn({ broker })).toEqual([]);
});

test("a bound that would make the broker delete history is refused", async ({ scope }) => {
  const broker = await startNats(scope);
  const chat = await serving(scope, "chat-store", broker.url);
  await chat.store(1, "x".repeat(100_000));

  expect(await refusedStart(scope, "chat-store", broker.url, { stream_bytes_max: 50_000 })).toMatch(
    /stream_bytes_max is 50000, but the stream postroom-chat-log holds/,
  );
  expect(await boundsOf(broker)).toEqual(STREAMS.map(() => [-1, "new"]));
});
