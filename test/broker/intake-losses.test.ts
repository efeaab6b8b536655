import { expect } from "vitest";
import { DURABLE_STORES, publish } from "../board/support.js";
import { Child } from "../support/child.js";
import { managerOf, startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { postroomBin } from "../support/service.js";
import { test } from "../support/test.js";
import { accountWith, serving } from "./support.js";
import { NO_LEADER, startTap } from "./tap.js";

const SMALL_BACKLOG = { intake_bytes_max: 4096 };
const LEDGER_SUBJECT = "postroom.board-replicas.intake-ledger";

const lostOn = async ({ client }) => (await client.getStats()).stats.intakeLost;

async function send(agent, numbers) {
  for (const n of numbers) publish(agent, "post", { pane_id: "w1", text: `${n}` });
  await agent.flush();
}

/** Publishes more than the backlog holds, waits until the stream has seen all of it, and gives how many it dropped. */
async function overflow(broker, numbers) {
  const { streams } = await managerOf(broker);
  const state = async () => (await streams.info("postroom-board-intake")).state;
  const before = (await state()).last_seq;
  await send(await broker.connect(), numbers);
  await expect.poll(async () => (await state()).last_seq).toBe(before + numbers.length);
  const dropped = numbers.length - (await state()).messages;
  expect(dropped).toBeGreaterThan(0);
  return dropped;
}

/** Resolves once the board has tried to store `text`, with a function that lets the write go on. */
function holdWriteOf(tap, text) {
  return new Promise((resolve) => {
    tap.fromClient = (frame, link) =>
      frame.payload.includes(text) ? resolve(() => link.send(frame)) : link.send(frame);
  });
}

test.for(DURABLE_STORES)(
  "every view says how many posts overflowed while a board on the %s store was down",
  async (store, { scope }) => {
    const broker = await startNats(scope, { sync: false });
    // The kill comes before the first purge, so only the record knows that three posts were taken.
    const board = await serving(scope, broker.url, { store, ...SMALL_BACKLOG, nats_probe_ms: 60_000 });
    const agent = await broker.connect();
    for (const n of range(1, 3)) {
      await send(agent, [n]);
      await expect.poll(() => board.texts()).toHaveLength(n);
    }
    await board.service.child.kill();
    const lost = await overflow(broker, range(4, 203));

    await board.service.start({ nats_probe_ms: 500 });

    await expect.poll(() => board.texts()).toHaveLength(203 - lost);
    expect(await lostOn(board)).toBe(lost);
    expect((await agent.request("default.board.query")).json().stats.intake_lost).toBe(lost);
    expect(await board.service.metric("postroom_board_intake_lost_total")).toBe(lost);
    await board.logs(`"lost":${lost}`, "intake_bytes_max");
    const tail = [postroomBin, "board", "tail", "--address", board.service.address];
    await new Child(scope, process.execPath, tail).printed(new RegExp(`${lost} NATS messages lost`));
  },
);

test("the count is the same on every replica and after a restart, adds up, and can be cleared", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const replicas = [
    await serving(scope, broker.url, SMALL_BACKLOG),
    await serving(scope, broker.url, SMALL_BACKLOG),
  ];
  const { streams } = await managerOf(broker);
  const everyReplicaSays = (count) =>
    expect.poll(() => Promise.all(replicas.map(lostOn))).toEqual([count, count]);
  const drained = () =>
    expect.poll(async () => (await streams.info("postroom-board-intake")).state.messages).toBe(0);
  let lost = 0;

  for (const signal of ["SIGKILL", "SIGSTOP"]) {
    for (const { service } of replicas) service.child.signal(signal);
    const dropped = await overflow(broker, range(1, 200));
    await Promise.all(
      replicas.map(({ service }) =>
        signal === "SIGKILL" ? service.restart() : service.child.signal("SIGCONT"),
      ),
    );
    await drained();
    // A frozen replica may have had a message on its way.
    lost = (signal === "SIGKILL" ? 200 : 400) - (await replicas[0].texts()).length;
    expect(lost).toBeGreaterThan(dropped - 2);
    await everyReplicaSays(lost);
  }
  await replicas[0].service.restart();
  expect(await lostOn(replicas[0])).toBe(lost);

  await streams.purge("postroom-board-intake-ledger");
  await everyReplicaSays(0);
});

/** Each spoils one kind of request to the ledger, and gives whether the frame was of that kind. */
const LEDGER_FAULTS = {
  "nothing fails": () => false,
  "its read of the ledger fails": (frame, link) => {
    if (!frame.subject.endsWith("GET.postroom-board-intake-ledger")) return false;
    link.cut();
    return true;
  },
  "its write to the ledger fails": (frame, link) => {
    if (frame.subject !== LEDGER_SUBJECT) return false;
    link.answer(frame, NO_LEADER);
    return true;
  },
  "its write to the ledger is stored, and answered as a conflict": (frame, link) => {
    if (frame.subject !== LEDGER_SUBJECT) return false;
    link.send(frame);
    link.answer(frame, { error: { code: 400, err_code: 10071, description: "wrong last sequence" } });
    return true;
  },
};

test.for(Object.keys(LEDGER_FAULTS))(
  "a slow replica that stores a post from an earlier gap takes it off the count, once, when %s",
  async (fault, { scope }) => {
    const broker = await startNats(scope, { sync: false });
    const { streams } = await managerOf(broker);
    const tap = await startTap(scope, broker);
    const slow = await serving(scope, tap.url, { ...SMALL_BACKLOG, nats_timeout_ms: 60_000 });
    const holding = holdWriteOf(tap, "on its way");
    const agent = await broker.connect();
    agent.publish("other.board.post", JSON.stringify({ pane_id: "w1", text: "on its way" }));
    const release = await holding;
    let lost = await overflow(broker, range(1, 200));
    const quick = await serving(scope, broker.url, SMALL_BACKLOG);
    const drained = () =>
      expect.poll(async () => (await streams.info("postroom-board-intake")).state.messages).toBe(0);
    await drained();
    await quick.service.child.kill();
    lost += await overflow(broker, range(201, 400));
    await quick.service.start();
    await drained();
    expect(await lostOn(quick)).toBe(lost + 1);
    let hasStruck = false;
    tap.fromClient = (frame, link) => {
      if (!hasStruck && LEDGER_FAULTS[fault](frame, link)) hasStruck = true;
      else link.send(frame);
    };

    release();

    await expect.poll(() => Promise.all([slow, quick].map(lostOn))).toEqual([lost, lost]);
    expect(hasStruck).toBe(fault !== "nothing fails");
    expect(await quick.texts("other")).toEqual(["on its way"]);
  },
);

test("posts that lie before a gap are counted if the board dies before it has stored them", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false });
  const { streams } = await managerOf(broker);
  const tap = await startTap(scope, broker);
  const board = await serving(scope, tap.url);
  await board.service.child.kill();
  await send(await broker.connect(), ["first", "on its way", "gone", "last"]);
  await expect.poll(async () => (await streams.info("postroom-board-intake")).state.last_seq).toBe(4);
  await streams.deleteMessage("postroom-board-intake", 3);
  const holding = holdWriteOf(tap, "on its way");
  await board.service.start();
  await holding;
  await board.service.child.kill();
  await streams.purge("postroom-board-intake", { seq: 4 });
  tap.fromClient = (frame, link) => link.send(frame);

  await board.service.start();

  await expect.poll(() => board.texts()).toEqual(["first", "last"]);
  expect(await lostOn(board)).toBe(2);
});

test("messages that were purged are not lost, though no session holds them", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const board = await serving(scope, broker.url);
  const { streams } = await managerOf(broker);
  const agent = await broker.connect();
  for (const _ of range(1, 5)) agent.publish("default.board.post", "{");
  await expect.poll(async () => (await streams.info("postroom-board-intake")).state.first_seq).toBe(6);

  await board.service.restart();
  await send(agent, [1]);

  await expect.poll(() => board.texts()).toEqual(["1"]);
  expect(await lostOn(board)).toBe(0);
});

test("posts that expired while the board was down are counted, though none is left", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false });
  const board = await serving(scope, broker.url, { store: "embedded", retention_seconds: 1 });
  const { streams } = await managerOf(broker);
  await board.service.child.kill();
  await send(await broker.connect(), range(1, 7));
  await expect.poll(async () => (await streams.info("postroom-board-intake")).state.first_seq).toBe(8);

  await board.service.start();

  await expect.poll(() => lostOn(board)).toBe(7);
});

test("an account with no room for the ledger still takes posts, and the log says what is not counted", async ({
  scope,
}) => {
  const broker = await startNats(scope, { sync: false, lines: accountWith("max_streams: 1") });
  const board = await serving(scope, broker.url, { store: "embedded" });

  await send(await broker.connect(), [1]);

  await expect.poll(() => board.texts()).toEqual(["1"]);
  await board.logs("will not be counted");
});
