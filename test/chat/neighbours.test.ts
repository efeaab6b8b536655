import { once } from "node:events";
import { ChatStoreService } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import { describe, expect } from "vitest";
import { COLLECT_ON_SIGNAL, heapBytes } from "../support/heap.js";
import { range } from "../support/range.js";
import { CUT, rawCall, rawSession, stalledCalls } from "../support/raw-calls.js";
import { test } from "../support/test.js";
import { appendAll, exportText, filledRoom, follow, importText, message, startChat } from "./support.js";

const KIB = 1024;
const MIB = 1024 * KIB;
const rpc = ChatStoreService.method;
/** No stalled caller is cut within a test, so whatever is served did not wait for one's memory. */
const NEVER_CUT = { stall_ms: 3_600_000 };

async function roomOfBodies(chat, room, count, bytes) {
  await chat.openRoom({ room });
  const appends = range(1, count).map((n) => message(room, Buffer.alloc(bytes, n)));
  await appendAll(chat, appends, Math.ceil(MIB / bytes));
}

/** Resolves once each stream has all that its flow control lets in, or has been reset. */
const allStalled = (streams) =>
  expect.poll(() => streams.every((one) => one.readableLength >= 60 * KIB || one.closed)).toBe(true);

async function expectSmallCallsServed(chat, room) {
  await filledRoom(chat, room, 1);
  const live = await follow(chat.subscribe({ room, member: "quiet" })).caughtUp();
  await chat.append(message(room, "live"));
  await expect.poll(live.seqs).toEqual([1, 2]);
  expect((await chat.fetch({ room })).messages).toHaveLength(2);
  expect((await chat.listRooms({ prefix: room })).rooms).toHaveLength(1);
  expect(await exportText(chat, room)).toContain("q:n\t2");
}

test("streams that stall in a backlog hold a small frame each, are not reset, and miss nothing", async ({
  scope,
}) => {
  const { service, chat } = await startChat(scope, "embedded", { stall_ms: 20, send_bytes_max: 16 * MIB });
  await roomOfBodies(chat, "r", 2000, KIB);
  const members = range(1, 20).map((n) => `m${n}`);
  await Promise.all(members.map((member) => chat.joinRoom({ room: "r", member })));
  await Promise.all(members.map((member, n) => chat.ack({ room: "r", member, deliveredSeq: n * 7 })));
  const places = (from) => range(from, from + 99).map((n) => ({ room: "r", member: "m", afterSeq: n }));
  const stall = (...call) => stalledCalls(scope, service.address, ...call);
  const streams = [
    ...stall(rpc.subscribe, places(0)),
    ...stall(rpc.subscribe, places(100), { connections: 50 }),
    ...stall(
      rpc.subscribeInbox,
      members.map((member) => ({ member })),
    ),
    ...stall(rpc.exportRoom, Array(50).fill({ room: "r" })),
  ];
  await allStalled(streams);

  await expectSmallCallsServed(chat, "quiet");
  expect(await service.metric("postroom_send_bytes")).toBeLessThan(streams.length * 12 * KIB);
  expect(streams.filter(({ closed }) => closed)).toEqual([]);
  let readBytes = 0;
  streams[0].on("data", ({ length }) => (readBytes += length));
  await expect.poll(() => readBytes).toBeGreaterThan(2000 * KIB);

  const { frames } = await follow(chat.subscribe({ room: "r", member: "quick" })).caughtUp();
  expect(frames.flatMap(({ messages }) => messages.map(({ seq }) => seq))).toEqual(range(1, 2000));
  expect(Math.max(...frames.map(({ messages }) => messages.length))).toBeGreaterThan(100);
});

describe.each([
  ["subscribers", rpc.subscribe, (n) => ({ room: "r", member: "m", afterSeq: n })],
  ["fetches", rpc.fetch, (n) => ({ room: "r", afterSeq: n, limit: 1 })],
  ["exports", rpc.exportRoom, () => ({ room: "r" })],
])("while unread %s of large bodies want more than send_bytes_max", (_, method, requestOf) => {
  test("they stay within it, and small answers pass them", async ({ scope }) => {
    const { service, chat } = await startChat(scope, "embedded", { send_bytes_max: 4 * MIB, ...NEVER_CUT });
    await roomOfBodies(chat, "r", 40, 200 * KIB);
    const streams = stalledCalls(scope, service.address, method, range(0, 39).map(requestOf));
    await expect.poll(() => service.metric("postroom_send_bytes")).toBeGreaterThan(3 * MIB);

    await expectSmallCallsServed(chat, "quiet");
    expect(await service.metric("postroom_send_bytes")).toBeLessThan(4 * MIB);
    expect(streams.filter((stream) => stream.readableLength < KIB).length).toBeGreaterThan(20);
    for (const stream of streams) stream.close(8);
    await expect.poll(() => service.metric("postroom_send_bytes")).toBe(0);
  });
});

test("a live message overtakes the fan-out of a crowded room", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  await Promise.all(["crowded", "quiet"].map((room) => chat.openRoom({ room })));
  const requests = [...Array(1000).fill("crowded"), "quiet"].map((room) => ({ room, member: "m" }));
  const streams = stalledCalls(scope, service.address, rpc.subscribe, requests);
  await Promise.all(streams.map((stream) => once(stream, "data")));
  const arrived = [];
  for (const [index, stream] of streams.entries()) stream.on("data", () => arrived.push(index));
  await appendAll(chat, [message("crowded", "first"), message("quiet", "second")]);
  await expect.poll(() => arrived.length).toBe(1001);
  expect(arrived.indexOf(1000)).toBeLessThan(500);
});

test("a stream that waits to be opened is refused if it has no request, and may be reset", async ({
  scope,
}) => {
  const { service, chat } = await startChat(scope);
  const session = rawSession(scope, service.address);
  for (const _ of range(1, 50)) rawCall(session, rpc.subscribe).close(2);
  const [headers] = await once(rawCall(session, rpc.subscribe).end(), "response");
  expect(headers["grpc-status"]).toBe("3");
  await expectSmallCallsServed(chat, "quiet");
});

test("large inboxes open in turn with other calls, and keep under 150 bytes for a quiet room", async ({
  scope,
}) => {
  const [rooms, inboxes] = [1100, 60];
  const { service, chat, connect } = await startChat(scope, "embedded", {}, { nodeArgs: COLLECT_ON_SIGNAL });
  for (let from = 0; from < rooms; from += 100) {
    const join = (room) => chat.openRoom({ room }).then(() => chat.joinRoom({ room, member: "bob" }));
    await Promise.all(range(from + 1, from + 100).map((n) => join(`room-${n}`)));
  }
  const heapBefore = await heapBytes(service);
  const noisy = connect();
  const opening = range(1, inboxes).map(() => follow(noisy.subscribeInbox({ member: "bob" })));
  await expect.poll(() => service.metric("postroom_open_streams")).toBe(inboxes);
  for (const _ of range(1, 5)) await chat.fetch({ room: "room-1" });
  expect(opening.flatMap(({ frames }) => frames)).toEqual([]);

  for (const inbox of opening) await inbox.caughtUp();
  expect(((await heapBytes(service)) - heapBefore) / (rooms * inboxes)).toBeLessThan(150);
  expect(await service.metric("postroom_chat_followed_rooms")).toBe(rooms * inboxes);
  await chat.append(message("room-999", "hello"));
  for (const inbox of opening) await expect.poll(() => inbox.seqs("room-999")).toEqual([1]);
});

test("an inbox that would pass followed_rooms_max is refused, until another closes", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", { followed_rooms_max: 3 });
  for (const room of ["a", "b"]) {
    await chat.openRoom({ room });
    await chat.joinRoom({ room, member: "bob" });
  }
  const first = await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
  expect(await follow(chat.subscribeInbox({ member: "bob" })).ended).toMatchObject({
    reason: "LIMIT_REACHED",
    metadata: { row: "followed_rooms_max" },
  });
  first.cancel();
  await expect.poll(() => service.metric("postroom_chat_followed_rooms")).toBe(0);
  await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
});

describe("large requests that stop halfway", () => {
  function halfSent(scope, service, count) {
    const { bytes } = Frame.encode(rpc.append.input, message("r", Buffer.alloc(MIB)));
    const session = rawSession(scope, service.address);
    const streams = range(1, count).map(() => rawCall(session, rpc.append));
    for (const stream of streams) stream.write(bytes.subarray(0, MIB / 2));
    return { streams, finish: () => streams.map((stream) => stream.resume().end(bytes.subarray(MIB / 2))) };
  }

  test("stay within receive_bytes_max, let small ones pass, and can all be finished", async ({ scope }) => {
    const { service, chat } = await startChat(scope, "embedded", {
      receive_bytes_max: 4 * MIB,
      ...NEVER_CUT,
    });
    await chat.openRoom({ room: "r" });
    const { streams, finish } = halfSent(scope, service, 12);
    await expect.poll(() => streams.filter(({ writableLength }) => writableLength === 0).length).toBe(3);
    await expectSmallCallsServed(chat, "quiet");
    expect(streams.filter(({ writableLength }) => writableLength === 0)).toHaveLength(3);
    expect(await service.metric("postroom_receive_bytes")).toBeLessThan(4 * MIB);

    finish();
    await expect.poll(async () => (await chat.getRoom({ room: "r" })).room.headSeq).toBe(12);
    expect(await service.metric("postroom_receive_bytes")).toBe(0);
  });

  test("are refused when too many wait, and cut when their memory is needed", async ({ scope }) => {
    const { service, chat } = await startChat(scope, "embedded", { receive_bytes_max: MIB, stall_ms: 100 });
    await chat.openRoom({ room: "r" });
    const { streams } = halfSent(scope, service, 40);
    await expect
      .poll(() => service.metric('postroom_refusals_total{reason="LIMIT_REACHED"}'))
      .toBeGreaterThan(0);
    await expect.poll(() => streams.filter(({ rstCode }) => rstCode === CUT).length).toBeGreaterThan(10);
    expect(await chat.append(message("r", Buffer.alloc(MIB)))).toMatchObject({ seq: 1 });
  });
});

test("imports past working_bytes_max wait their turn, while a small export goes ahead", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", { working_bytes_max: 24 * MIB, ...NEVER_CUT });
  const imports = range(1, 5).map((n) => {
    const stream = chat.importRoom();
    stream.write({ room: `r${n}`, chunk: Buffer.from("q:n\t0\n") });
    return stream;
  });
  await expect.poll(() => service.metric("postroom_open_streams")).toBe(5);
  await expectSmallCallsServed(chat, "quiet");
  expect(Math.round((await service.metric("postroom_working_bytes")) / MIB)).toBe(20);

  for (const stream of imports) stream.end({ chunk: Buffer.from("meta:bytes\t0\n") });
  await Promise.all(imports.map(({ response }) => response));
  expect(await service.metric("postroom_working_bytes")).toBe(0);
});

test("a room with several pages of members is audited and exported whole", async ({ scope }) => {
  const { chat } = await startChat(scope);
  const cursors = range(1000, 5499)
    .map((n) => `cur:m${n}\t0\n`)
    .join("");
  await importText(chat, "r", `${cursors}q:n\t0\nmeta:bytes\t0\n`);
  expect(await chat.auditRoom({ room: "r" })).toEqual({ ok: true, problems: [] });
  expect(await exportText(chat, "r")).toContain(cursors);
});

test("the time for which the process stood still shows as event loop delay", async ({ scope }) => {
  const { service } = await startChat(scope);
  service.child.signal("SIGSTOP");
  await new Promise((resolve) => setTimeout(resolve, 300));
  service.child.signal("SIGCONT");
  await expect.poll(() => service.metric("postroom_event_loop_delay_max_seconds")).toBeGreaterThan(0.2);
  expect(await service.metric("postroom_event_loop_delay_seconds_sum")).toBeGreaterThan(0.2);
});
