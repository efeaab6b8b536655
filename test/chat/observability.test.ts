import { Client, credentials } from "@grpc/grpc-js";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { appendAll, message, startChat } from "./support.js";

test("metrics count calls, refusals and flushes, with no label that names a room or member", async ({
  scope,
}) => {
  const { service, chat } = await startChat(scope);
  await chat.openRoom({ room: "private-room" });
  await appendAll(chat, [...Array(100).fill(message("private-room", "x")), message("absent", "x")]);
  await chat.ack({ room: "private-room", member: "private-member", deliveredSeq: 101 }).catch(() => {});

  expect(await service.metric('postroom_calls_total{rpc="OpenRoom",code="OK"}')).toBe(1);
  expect(await service.metric('postroom_call_seconds_count{rpc="Ack"}')).toBe(1);
  expect(await service.metric('postroom_refusals_total{reason="ROOM_NOT_FOUND"}')).toBe(1);
  expect(await service.metric('postroom_refusals_total{reason="SEQ_OUT_OF_RANGE"}')).toBe(1);
  expect(await service.metric("postroom_chat_flush_messages_sum")).toBe(100);
  expect(await service.metric("postroom_chat_flush_seconds_count")).toBe(2);
  expect(await service.metrics()).not.toContain("private-");
});

test("a filling room is logged once, and logs hold neither bodies nor secrets", async ({ scope }) => {
  const rows = {
    room_bytes_cliff: 100,
    log_level: "debug",
    postgres_url: "postgres://chat:hidden-password@127.0.0.1/chat",
  };
  const { service, chat } = await startChat(scope, "embedded", rows);
  await chat.openRoom({ room: "r" });
  for (let n = 0; n < 11; n++) await chat.append(message("r", "hidden-txt")).catch(() => {});
  await service.child.kill("SIGTERM");

  expect(service.logs.filter(({ level }) => level === "warn")).toMatchObject([{ room: "r", percent: 80 }]);
  expect(service.logs.find(({ msg }) => msg === "conf").conf).toMatchObject({
    room_bytes_cliff: { value: "100", origin: expect.stringMatching(/chatstore.conf:\d+$/) },
    streams_max: { origin: expect.stringContaining("defaults") },
  });
  expect(service.child.stdout).not.toContain("hidden-");
});

test("health answers for the service, and reflection describes it", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  expect(await chat.health("postroom.chat.v1.ChatStoreService")).toBe("SERVING");

  const client = new Client(service.address, credentials.createInsecure());
  scope.defer(() => client.close());
  const same = (bytes) => bytes;
  const stream = client.makeBidiStreamRequest(
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    same,
    same,
  );
  const fileOf = (symbol) => Buffer.from([0x22, symbol.length, ...Buffer.from(symbol)]);
  const listServices = Buffer.from([0x3a, 0]);
  stream.write(listServices);
  stream.write(fileOf("postroom.chat.v1.ChatStoreService"));
  stream.end(fileOf("grpc.health.v1.Health"));
  const [services, ownFiles, healthFile] = (await stream.toArray()).map(String);
  expect(services).toContain("grpc.health.v1.Health");
  expect(ownFiles).toContain("postroom/refusal/v1/refusal.proto");
  expect(healthFile).toContain("StatusesEntry");
});

test("single appends that arrive together share flushes", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  const rooms = range(1, 200).map((n) => `r${n}`);
  await Promise.all(rooms.map((room) => chat.openRoom({ room })));
  const before = await service.metric("postroom_chat_flush_seconds_count");
  await Promise.all(rooms.map((room) => chat.append(message(room, "x"))));
  expect((await service.metric("postroom_chat_flush_seconds_count")) - before).toBeLessThan(100);
});
