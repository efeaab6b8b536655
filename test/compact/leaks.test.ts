import { setTimeout as delay } from "node:timers/promises";
import { encodeName, Subjects } from "@postroom/chat-store/storage/jetstream/subjects";
import { expect } from "vitest";
import { fetchAll, filledRoom, importText, message } from "../chat/support.js";
import { Random } from "../cluster/fault/random.js";
import { healthIs, managerOf, PATIENT, startReplica, until } from "../cluster/support.js";
import { PAGE_STREAM } from "../support/first-shard.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { expectSound, keepWriting, messagesOf, tracesOf } from "./support.js";

const room = "lobby";
const SWEEPING = { page_keep_ms: 200, sweep_percent: 50 };

async function startOnBroker(scope, rows) {
  const broker = await startNats(scope);
  const { streams } = await managerOf(broker);
  const replica = await startReplica(scope, broker.url, { ...PATIENT, ...rows });
  const pageCount = async () => (await streams.info(PAGE_STREAM)).state.messages;
  return { broker, streams, replica, chat: replica.chat, pageCount };
}

test.for(["SIGTERM", "SIGKILL"])(
  "the replaced pages that a replica leaves at a %s are deleted later, with erasure off",
  async (signal, { scope }) => {
    const { replica, chat, pageCount } = await startOnBroker(scope);
    await filledRoom(chat, room, 100);
    for (const readSeq of range(1, 100)) await chat.ack({ room, member: "bob", readSeq });
    expect(await pageCount()).toBeGreaterThan(2);

    await replica.restart(signal, SWEEPING);
    // One pack of messages and one index page.
    await until("only the room's own pages are left", async () => (await pageCount()) === 2);
    await expectSound(chat, [room]);
  },
);

test("the pages of an import whose replica was killed are deleted, and its name is free", async ({
  scope,
}) => {
  const { broker, replica, chat, pageCount } = await startOnBroker(scope, { commit_bytes_max: 1000 });
  const stream = chat.importRoom();
  stream.response.catch(() => {});
  const hex = Buffer.from("abandoned".repeat(200)).toString("hex");
  const rows = range(1, 5).map((seq) => `q:${seq - 1}\tm|${seq}|1|1|alice|${hex}\n`);
  stream.write({ room, chunk: Buffer.from(rows.join("")) });
  await until("a page is staged", async () => (await tracesOf({ broker }, "abandoned")).length > 0);

  await replica.restart("SIGKILL", { ...SWEEPING, nats_timeout_ms: 2000 });
  await until("no page is left", async () => (await pageCount()) === 0);
  expect(await chat.openRoom({ room })).toMatchObject({ room: { headSeq: 0 } });
});

test("an import that has ended is no longer taken to be under way", async ({ scope }) => {
  const { broker, chat } = await startOnBroker(scope, { commit_bytes_max: 1000 });
  const rowsOf = (text) => {
    const hex = Buffer.from(text.repeat(200)).toString("hex");
    return range(1, 5).map((seq) => `q:${seq - 1}\tm|${seq}|1|1|alice|${hex}\n`);
  };
  await expect(importText(chat, "ended", [...rowsOf("refused"), "not a row\n"].join(""))).rejects.toThrow();
  const stream = chat.importRoom();
  stream.response.catch(() => {});
  stream.write({ room: "running", chunk: Buffer.from(rowsOf("going on").join("")) });
  await until("a page is staged", async () => (await tracesOf({ broker }, "going on")).length > 0);

  // A sweep asks in this way. The replica answers in order.
  const connection = await broker.connect();
  const { imports } = new Subjects(0);
  const answers = connection.subscribe(`${imports}.mine.*`, { max: 1 });
  for (const name of ["ended", "running"]) connection.publish(`${imports}.whose.${encodeName(name)}`);
  const { value: first } = await answers[Symbol.asyncIterator]().next();
  expect(first.subject).toBe(`${imports}.mine.${encodeName("running")}`);
});

test("kills amid large appends leave each body in the pages once, while another replica writes", async ({
  scope,
}) => {
  const { broker, streams, replica, chat } = await startOnBroker(scope);
  const other = await startReplica(scope, broker.url, { ...PATIENT, ...SWEEPING, page_keep_ms: 500 });
  for (const name of [room, "busy"]) await chat.openRoom({ room: name });
  const stop = keepWriting(other.chat, "busy", 0);
  const random = new Random(Number(process.env.SEED ?? 1), "kills");
  // Too large for a record, so it is in pages before its commit.
  const body = Buffer.alloc(1_000_000, 0xee);
  for (const _ of range(1, 3)) {
    await chat.append(message(room, body));
    const appends = Promise.allSettled(range(1, 4).map(() => chat.append(message(room, body))));
    await delay(random.below(80));
    await replica.restart();
    await appends;
    await healthIs(replica, "SERVING");
  }
  await stop();

  const bodyBytes = (await fetchAll(chat, room)).length * body.length;
  await until("the pages hold no more of those bodies than the room does", async () => {
    const pages = await messagesOf(streams, PAGE_STREAM);
    const held = pages.reduce((sum, { data }) => sum + data.filter((byte) => byte === 0xee).length, 0);
    // Checksums and times have that byte too, now and then.
    return Math.abs(held - bodyBytes) < 10_000;
  });
  await expectSound(chat, [room, "busy"]);
});
