import { status } from "@grpc/grpc-js";
import { ChatStoreService } from "@postroom/contracts/chat";
import { Refusal } from "@postroom/shared/refusal";
import fc from "fast-check";
import { describe, expect } from "vitest";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { appendAll, BACK_ENDS, exportText, filledRoom, follow, message, startChat } from "./support.js";

const ROWS = {
  room_bytes_cliff: 10,
  room_msgs_cliff: 3,
  body_bytes_max: 8,
  room_members_max: 1,
  inbox_rooms_max: 1,
  frame_appends_max: 4,
  request_bytes_max: 2048,
};
const thrownBy = async (stream) => Promise.reject(await record(stream).ended);
const frameOf = (chat, appends) => thrownBy(chat.appendStream().end({ appends }));

const { INVALID_ARGUMENT, NOT_FOUND, ALREADY_EXISTS, RESOURCE_EXHAUSTED, OUT_OF_RANGE } = status;
const CASES = [
  ["INVALID_FIELD", INVALID_ARGUMENT, { field: "room" }, (chat) => chat.openRoom({ room: "" })],
  ["INVALID_FIELD", INVALID_ARGUMENT, { field: "room" }, (chat) => chat.openRoom({ room: "é".repeat(129) })],
  [
    "INVALID_FIELD",
    INVALID_ARGUMENT,
    { field: "sender" },
    (chat) => chat.append(message("r", "", { sender: "a\nb" })),
  ],
  [
    "INVALID_FIELD",
    INVALID_ARGUMENT,
    { field: "idempotency_key" },
    (chat) => chat.append(message("r", "", { idempotencyKey: "\u0085" })),
  ],
  ["INVALID_FIELD", INVALID_ARGUMENT, { field: "member" }, (chat) => thrownBy(chat.subscribe({ room: "r" }))],
  ["INVALID_FIELD", INVALID_ARGUMENT, { field: "seq" }, (chat) => chat.deleteMessage({ room: "r" })],
  [
    "INVALID_FIELD",
    INVALID_ARGUMENT,
    { field: "page_token" },
    (chat) => chat.listRooms({ pageToken: "next" }),
  ],
  [
    "INVALID_FIELD",
    INVALID_ARGUMENT,
    { field: "request" },
    (chat) => chat.openRoom(Buffer.from([10, 1, 0xff])),
  ],
  [
    "KIND_OUT_OF_RANGE",
    INVALID_ARGUMENT,
    { kind: "0" },
    (chat) => chat.append(message("r", "", { kind: 0 })),
  ],
  [
    "KIND_OUT_OF_RANGE",
    INVALID_ARGUMENT,
    { kind: "7" },
    (chat) => chat.append(message("r", "", { kind: 7 })),
  ],
  [
    "BODY_TOO_LARGE",
    INVALID_ARGUMENT,
    { row: "body_bytes_max", limit: "8" },
    (chat) => chat.append(message("r", "123456789")),
  ],
  ["ROOM_NOT_FOUND", NOT_FOUND, { room: "R" }, (chat) => chat.append(message("R", ""))],
  ["ROOM_NOT_FOUND", NOT_FOUND, { room: "typo" }, (chat) => chat.joinRoom({ room: "typo", member: "bob" })],
  ["ROOM_NOT_FOUND", NOT_FOUND, { room: "typo" }, (chat) => thrownBy(chat.exportRoom({ room: "typo" }))],
  ["ROOM_EXISTS", ALREADY_EXISTS, { room: "r" }, (chat) => chat.openRoom({ room: "r" })],
  [
    "KEY_REUSED",
    ALREADY_EXISTS,
    { seq: "1" },
    (chat) => chat.append(message("r", "other", { idempotencyKey: "k" })),
  ],
  [
    "ROOM_CLOSED",
    status.FAILED_PRECONDITION,
    { room: "closed" },
    (chat) => chat.append(message("closed", "")),
  ],
  [
    "ROOM_BYTES_CLIFF",
    RESOURCE_EXHAUSTED,
    { row: "room_bytes_cliff", limit: "10", used: "8" },
    (chat) => chat.append(message("r", "123")),
  ],
  [
    "ROOM_MSGS_CLIFF",
    RESOURCE_EXHAUSTED,
    { row: "room_msgs_cliff", used: "3" },
    (chat) => chat.append(message("full", "")),
  ],
  [
    "LIMIT_REACHED",
    RESOURCE_EXHAUSTED,
    { row: "room_members_max" },
    (chat) => chat.joinRoom({ room: "r", member: "eve" }),
  ],
  [
    "LIMIT_REACHED",
    RESOURCE_EXHAUSTED,
    { row: "inbox_rooms_max" },
    (chat) => chat.joinRoom({ room: "full", member: "bob" }),
  ],
  [
    "LIMIT_REACHED",
    RESOURCE_EXHAUSTED,
    { row: "frame_appends_max" },
    (chat) => frameOf(chat, Array(5).fill(message("r", ""))),
  ],
  [
    "LIMIT_REACHED",
    RESOURCE_EXHAUSTED,
    { row: "request_bytes_max" },
    (chat) => chat.append(message("r", Buffer.alloc(4096))),
  ],
  [
    "SEQ_OUT_OF_RANGE",
    OUT_OF_RANGE,
    { head: "1" },
    (chat) => chat.ack({ room: "r", member: "bob", deliveredSeq: 1, readSeq: 2 }),
  ],
  [
    "SEQ_OUT_OF_RANGE",
    OUT_OF_RANGE,
    { head: "1" },
    (chat) => chat.deleteMessage({ room: "r", seq: 2n ** 64n - 1n }),
  ],
  [
    "SEQ_OUT_OF_RANGE",
    OUT_OF_RANGE,
    { head: "1" },
    (chat) => thrownBy(chat.subscribe({ room: "r", member: "bob", afterSeq: 2 })),
  ],
  ["CHAT_RETRY", status.ABORTED, { head: "1" }, (chat) => chat.append(message("r", "", { expectedHead: 0 }))],
];

describe.each(BACK_ENDS)("on the %s store", (store) => {
  test("each refusal has its status and metadata, and leaves the store as it was", async ({ scope }) => {
    const { chat } = await startChat(scope, store, ROWS);
    await Promise.all([filledRoom(chat, "r", 0), filledRoom(chat, "closed", 0), filledRoom(chat, "full", 3)]);
    await chat.append(message("r", "12345678", { idempotencyKey: "k" }));
    await chat.closeRoom({ room: "closed" });
    await chat.joinRoom({ room: "r", member: "bob" });
    const everything = async () =>
      Promise.all((await chat.listRooms()).rooms.map(({ name }) => exportText(chat, name)));
    const before = await everything();

    for (const [reason, code, metadata, call] of CASES) {
      const refusal = await call(chat).catch((error) => error);
      expect(refusal).toMatchObject({ reason, code, metadata });
      expect(refusal.message).toMatch(new RegExp(`^${reason}: .*${metadata.row ?? metadata.field ?? ""}`));
      expect(await everything()).toEqual(before);
    }
  });

  test("landing exactly on a budget is allowed, and a delete refunds nothing", async ({ scope }) => {
    const { chat } = await startChat(scope, store, ROWS);
    await chat.openRoom({ room: "r" });
    const results = await appendAll(
      chat,
      ["12345678", "123", "12", "1"].map((body) => message("r", body)),
      4,
    );
    expect(results.map(({ seq, refusal }) => refusal?.reason ?? seq)).toEqual([
      1,
      "ROOM_BYTES_CLIFF",
      2,
      "ROOM_BYTES_CLIFF",
    ]);
    await chat.deleteMessage({ room: "r", seq: 1 });
    await expect(chat.append(message("r", "1"))).rejects.toMatchObject({ reason: "ROOM_BYTES_CLIFF" });
  });
});

test("past streams_max a stream is refused, until another ends", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", { streams_max: 1 });
  await chat.openRoom({ room: "r" });
  const first = await follow(chat.subscribe({ room: "r", member: "bob" })).caughtUp();
  const second = record(chat.subscribe({ room: "r", member: "eve" }));
  expect(await second.ended).toMatchObject({ reason: "LIMIT_REACHED", metadata: { row: "streams_max" } });
  first.cancel();
  await expect.poll(() => service.metric("postroom_open_streams")).toBe(0);
  await follow(chat.subscribe({ room: "r", member: "eve" })).caughtUp();
});

test("past pending_bytes_max a stream is slowed and a single append is refused", async ({ scope }) => {
  const { database, service, chat } = await startChat(scope, "postgres", {
    pending_bytes_max: 1000,
    postgres_timeout_ms: 60_000,
  });
  await chat.openRoom({ room: "r" });
  database.freeze();
  const streamed = appendAll(chat, Array(20).fill(message("r", Buffer.alloc(1000))), 1);
  await expect.poll(() => service.metric("postroom_chat_pending_bytes")).toBeGreaterThan(1000);
  await expect(chat.append(message("r", ""))).rejects.toMatchObject({
    metadata: { row: "pending_bytes_max" },
  });
  expect(await service.metric("postroom_chat_pending_bytes")).toBeLessThan(2000);
  database.thaw();
  expect((await streamed).at(-1)).toMatchObject({ seq: 20 });
});

test("arbitrary bytes as any request get an answer or a refusal, never an internal error", async ({
  scope,
}) => {
  const { service, chat } = await startChat(scope);
  await filledRoom(chat, "r", 3);
  const field = fc.tuple(
    fc.constantFrom(0x10, 0x12, 0x18, 0x1a, 0x20, 0x22, 0x28, 0x30),
    fc.uint8Array({ maxLength: 10 }),
  );
  const nearlyValid = fc
    .array(field, { maxLength: 4 })
    .map((fields) => [
      ...[0x0a, 1, 0x72],
      ...fields.flatMap(([tag, bytes]) =>
        tag & 2 ? [tag, bytes.length, ...bytes] : [tag, ...bytes.map((byte) => byte | 128).slice(1), 1],
      ),
    ]);
  const send = {
    unary: (call, bytes) => call(bytes),
    client_streaming: (call, bytes) => call().end(bytes).response,
    bidi_streaming: (call, bytes) => thrownBy(call().end(bytes)),
    server_streaming: (call, bytes) => {
      const stream = call(bytes);
      return thrownBy(stream.on("data", () => stream.cancel()));
    },
  };
  const property = fc.asyncProperty(
    fc.constantFrom(...ChatStoreService.methods),
    fc.oneof(fc.uint8Array(), nearlyValid),
    async (method, bytes) => {
      const outcome = await send[method.methodKind](chat[method.localName], Buffer.from(bytes)).catch(
        (error) => error,
      );
      if (!(outcome instanceof Refusal))
        expect([status.OK, status.CANCELLED]).toContain(outcome.code ?? status.OK);
    },
  );
  await fc.assert(property, { seed: 6, numRuns: 1000 });
  expect(service.logs.filter(({ level }) => level === "error")).toEqual([]);
  expect(await chat.auditRoom({ room: "r" })).toEqual({ ok: true, problems: [] });
});
