import { expect } from "vitest";
import { follow, message } from "../chat/support.js";
import { FIRST_SHARD, PAGE_STREAM } from "../support/first-shard.js";
import { startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { NO_LEADER, startTap } from "./broker-tap.js";
import { healthIs, managerOf, PATIENT, startReplica } from "./support.js";

const room = "lobby";
/** Too large for a record, so each append of it is a checkpoint. */
const LARGE = "x".repeat(600_000);

/** `near` reaches the broker through a tap, and `far` directly. */
async function tappedPair(scope, rows = {}) {
  const broker = await startNats(scope);
  const tap = await startTap(scope, broker);
  const [near, far] = await Promise.all(
    [tap.url, broker.url].map(async (url) => (await startReplica(scope, url, { ...PATIENT, ...rows })).chat),
  );
  await far.openRoom({ room });
  return { broker, tap, near, far };
}

const withoutNews = (kind) => (frame) =>
  frame.subject.startsWith(`${FIRST_SHARD.news}.${kind}`) ? undefined : frame.bytes;

test("a read passes over brokers that answer from the past, or with no leader", async ({ scope }) => {
  const { tap, near, far } = await tappedPair(scope);
  let oldRecord;
  tap.fromBroker = ({ payload, bytes }) => {
    if (payload.includes(`"subject":"${FIRST_SHARD.room(room)}"`)) oldRecord ??= JSON.parse(payload);
    return bytes;
  };
  await near.getRoom({ room });
  tap.fromClient = (frame, link) => {
    if (frame.subject.startsWith("$JS.API.")) {
      link.answer(frame, NO_LEADER);
      link.answer(frame, { error: { code: 404, err_code: 10037, description: "no message found" } });
      if (frame.payload.includes(`"last_by_subj":"${oldRecord.message.subject}"`))
        link.answer(frame, oldRecord);
      if (frame.payload.includes("subjects_filter")) link.answer(frame, { total: 0, state: { last_seq: 1 } });
    }
    link.send(frame);
  };
  await far.append(message(room, LARGE));

  expect((await near.fetch({ room })).messages.map(({ body }) => body.length)).toEqual([LARGE.length]);
  expect((await near.listRooms()).rooms).toMatchObject([{ name: room, headSeq: 1 }]);
});

test("an append and a join whose news is lost still reach a subscriber and an inbox", async ({ scope }) => {
  const { tap, near, far } = await tappedPair(scope, { nats_probe_ms: 2000 });
  const subscriber = await follow(near.subscribe({ room, member: "bob" })).caughtUp();
  const inbox = await follow(near.subscribeInbox({ member: "bob" })).caughtUp();
  tap.fromBroker = (frame) => withoutNews("room")(frame) && withoutNews("inbox")(frame);

  await far.joinRoom({ room, member: "bob" });
  await far.append(message(room, "unannounced"));
  await expect.poll(() => [subscriber.seqs(), inbox.seqs()]).toEqual([[1], [1]]);
});

test("a replica that hears no news writes to a room whose pages have since been deleted", async ({
  scope,
}) => {
  const { broker, tap, near, far } = await tappedPair(scope, { page_keep_ms: 200 });
  const { streams } = await managerOf(broker);
  await far.append(message(room, LARGE));
  await near.getRoom({ room });
  tap.fromBroker = withoutNews("");
  await far.append(message(room, LARGE));
  await expect.poll(async () => (await streams.info(PAGE_STREAM)).state.num_deleted).toBe(1);

  expect((await near.ack({ room, member: "bob", readSeq: 1 })).cursor).toMatchObject({
    readSeq: 1,
    unread: 1,
  });
});

test("a replica that is further behind than the log reaches loses its race and tries again", async ({
  scope,
}) => {
  const { tap, near, far } = await tappedPair(scope);
  await near.getRoom({ room });
  tap.fromBroker = withoutNews("");
  for (const n of range(1, 140)) await far.append(message(room, `${n}`));

  expect(await near.append(message(room, "late"))).toMatchObject({ seq: 141 });
});

test("a replica leaves a broker that keeps its connection but gets nothing done", async ({ scope }) => {
  const broker = await startNats(scope);
  const [tap, other] = [await startTap(scope, broker), (await startProxy(scope, broker.port)).cut()];
  const replica = await startReplica(scope, `${tap.url},nats://${other.address}`);
  tap.fromClient = (frame, link) => frame.verb.endsWith("PUB") || link.send(frame);
  await healthIs(replica, "NOT_SERVING");

  other.mend();
  await healthIs(replica, "SERVING");
  expect((await replica.chat.openRoom({ room })).room).toMatchObject({ name: room });
});
