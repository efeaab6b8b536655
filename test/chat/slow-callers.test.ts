import { once } from "node:events";
import { status } from "@grpc/grpc-js";
import {
  AppendStreamRequestSchema,
  ChatStoreService,
  SubscribeRequestSchema,
} from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import { expect } from "vitest";
import { Child } from "../support/child.js";
import { range } from "../support/range.js";
import { CUT, rawCall, rawSession, stalledCalls } from "../support/raw-calls.js";
import { test } from "../support/test.js";
import { filledRoom, follow, message, startChat } from "./support.js";

const MIB = 1024 * 1024;

async function appendMebibytes(chat, room, count) {
  for (const n of range(1, count)) await chat.append(message(room, Buffer.alloc(MIB, n)));
}

function stalledSubscribers(scope, service, requests, headers) {
  const named = requests.map((request) => ({ member: "stalled", ...request }));
  return stalledCalls(scope, service.address, ChatStoreService.method.subscribe, named, { headers });
}

/** The seqs that a subscriber has had, without keeping their bodies. */
function seqsOf(stream) {
  const seqs = [];
  stream.on("data", ({ messages }) => seqs.push(...messages.map(({ seq }) => seq)));
  return () => seqs;
}

async function expectNothingHeld(service) {
  for (const gauge of ["postroom_open_streams", "postroom_send_bytes", "postroom_chat_watched"]) {
    await expect.poll(() => service.metric(gauge)).toBe(0);
  }
}

test("a subscriber that stops while 200 MB go by costs one frame, delays no one, and misses nothing", async ({
  scope,
}) => {
  const { service, chat, connect } = await startChat(scope);
  await chat.openRoom({ room: "r" });
  const slow = connect().subscribe({ room: "r", member: "slow" });
  // grpc-js applies no backpressure until a first read.
  slow.read(0);
  const quick = seqsOf(chat.subscribe({ room: "r", member: "quick" }));
  await appendMebibytes(chat, "r", 200);
  await expect.poll(quick).toEqual(range(1, 200));

  expect(await service.metric("postroom_send_bytes")).toBeLessThan(3 * MIB);
  expect(await service.metric("postroom_chat_subscriber_lag_max")).toBeGreaterThan(150);
  await expect.poll(seqsOf(slow)).toEqual(range(1, 200));
});

test("1,000 stalled subscribers on 1 MiB bodies fit a 512 MiB heap, and leave nothing when cancelled", async ({
  scope,
}) => {
  const { service, chat } = await startChat(
    scope,
    "embedded",
    {},
    { nodeArgs: ["--max-old-space-size=512"] },
  );
  await chat.openRoom({ room: "r" });
  await appendMebibytes(chat, "r", 8);
  const timers = () => service.metric('nodejs_active_resources{type="Timeout"}');
  const timersBefore = await timers();
  const requests = range(1, 1000).map((n) => ({ room: "r", afterSeq: n % 9 }));
  const streams = stalledSubscribers(scope, service, requests, { "grpc-timeout": "1H" });
  await Promise.all(streams.map((stream) => once(stream, "response")));

  expect(await service.metric("postroom_open_streams")).toBe(1000);
  expect(await service.metric("process_resident_memory_bytes")).toBeLessThan(512 * MIB);
  await expect.poll(seqsOf(chat.subscribe({ room: "r", member: "quick" }))).toEqual(range(1, 8));

  for (const stream of streams) stream.close(8);
  await expect.poll(() => service.metric("postroom_open_streams")).toBe(1);
  expect(await service.metric("postroom_send_bytes")).toBe(0);
  expect(await timers()).toBeLessThanOrEqual(timersBefore + 2);
});

test("when stalled subscribers hold all of send_bytes_max, they are cut and a reading one goes on", async ({
  scope,
}) => {
  const { service, chat } = await startChat(scope, "embedded", { send_bytes_max: 4 * MIB, stall_ms: 400 });
  await chat.openRoom({ room: "r" });
  await appendMebibytes(chat, "r", 12);
  const streams = stalledSubscribers(
    scope,
    service,
    range(0, 11).map((n) => ({ room: "r", afterSeq: n })),
  );
  await expect.poll(() => streams.filter(({ rstCode }) => rstCode === CUT).length).toBeGreaterThanOrEqual(8);
  expect(await service.metric("postroom_send_bytes")).toBeLessThan(6 * MIB);
  await expect.poll(seqsOf(chat.subscribe({ room: "r", member: "quick" }))).toEqual(range(1, 12));
});

test("a writer that reads no answers is soon read no more", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  const frame = Frame.encode(AppendStreamRequestSchema, { appends: Array(4096).fill(message("absent", "")) });
  const stream = rawCall(rawSession(scope, service.address), ChatStoreService.method.appendStream);
  for (const _ of range(1, 100)) stream.write(frame.bytes);
  const refused = () => service.metric('postroom_refusals_total{reason="ROOM_NOT_FOUND"}');
  await expect.poll(() => service.metric("postroom_send_bytes")).toBeGreaterThan(0);
  await filledRoom(chat, "other", 1000);
  expect(await refused()).toBeLessThanOrEqual(3 * 4096);

  stream.resume();
  await expect.poll(refused).toBeGreaterThan(10 * 4096);
});

test("a deadline frees a stream that is blocked on a write", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", { stall_ms: 50 });
  await chat.openRoom({ room: "r" });
  await appendMebibytes(chat, "r", 2);
  await once(stalledSubscribers(scope, service, [{ room: "r" }], { "grpc-timeout": "500m" })[0], "response");
  await expectNothingHeld(service);
  const idle = follow(
    chat.subscribe({ room: "r", member: "bob", afterSeq: 2 }, { deadline: Date.now() + 200 }),
  );
  expect(await idle.ended).toMatchObject({ code: status.DEADLINE_EXCEEDED });
  await expectNothingHeld(service);
});

test("many large replays on one connection do not break its other calls", async ({ scope }) => {
  const { chat } = await startChat(scope);
  await Promise.all([filledRoom(chat, "large", 0), filledRoom(chat, "small", 0)]);
  await appendMebibytes(chat, "large", 4);
  const replays = range(1, 40).map((n) => seqsOf(chat.subscribe({ room: "large", member: `m${n}` })));
  for (const seq of range(1, 10)) expect(await chat.append(message("small", "hi"))).toMatchObject({ seq });
  for (const replay of replays) await expect.poll(replay).toEqual(range(1, 4));
});

test("keepalive frees the streams of a frozen client", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", {
    keepalive_ms: 200,
    keepalive_timeout_ms: 2000,
  });
  await filledRoom(chat, "r", 1);
  const frame = Frame.encode(SubscribeRequestSchema, { room: "r", member: "bob" }).bytes.toString("hex");
  const program = `require("http2").connect("http://${service.address}")
    .request({ ":method": "POST", ":path": "/postroom.chat.v1.ChatStoreService/Subscribe", "content-type": "application/grpc" })
    .on("data", () => console.log("subscribed")).end(Buffer.from("${frame}", "hex"))`;
  const client = new Child(scope, process.execPath, ["-e", program]);
  await client.printed(/subscribed/);
  expect(await service.metric("postroom_open_streams")).toBe(1);
  client.signal("SIGSTOP");
  await expectNothingHeld(service);
});

test("an idle stream whose client pings often still delivers", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  await chat.openRoom({ room: "r" });
  const [stream] = stalledSubscribers(scope, service, [{ room: "r" }]);
  await once(stream, "data");
  for (const _ of range(1, 200)) await new Promise((answered) => stream.session.ping(answered));
  const delivered = once(stream, "data");
  await chat.append(message("r", "after the pings"));
  expect(`${await delivered}`).toContain("after the pings");
});
