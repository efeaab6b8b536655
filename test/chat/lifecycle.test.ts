import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { status } from "@grpc/grpc-js";
import { openStoreFolder } from "@postroom/store/store-folder";
import { describe, expect } from "vitest";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { Service } from "../support/service.js";
import { test } from "../support/test.js";
import { fetchAll, filledRoom, follow, message, startChat } from "./support.js";

async function refusalToStart(scope, rows) {
  const child = (await Service.create(scope, "chat-store", rows)).spawn();
  expect(await child.exited).toBe(1);
  return child.stderr.trimEnd().split("\n");
}

describe.each(["SIGTERM", "SIGINT"])("%s", (signal) => {
  test("ends the process with 0 despite live and dead subscribers, and retried appends exist once", async ({
    scope,
  }) => {
    const { service, chat, connect } = await startChat(
      scope,
      "embedded",
      { shutdown_grace_ms: 600_000 },
      { fresh: true },
    );
    await Promise.all([filledRoom(chat, "r", 0), filledRoom(chat, "large", 0)]);
    for (const _ of range(1, 24)) await chat.append(message("large", Buffer.alloc(1024 * 1024)));
    connect().subscribe({ room: "large", member: "stops reading" }).read(0);
    const live = await follow(chat.subscribe({ room: "r", member: "bob" })).caughtUp();
    const writers = range(1, 10).map(async (writer) => {
      for (const key of range(1, 50).map((n) => `${writer}/${n}`)) {
        while (!(await chat.append(message("r", key, { idempotencyKey: key })).catch(() => false)));
      }
    });
    await expect.poll(() => live.seqs().length, { interval: 1 }).toBeGreaterThan(30);

    expect(await service.child.kill(signal)).toBe(0);
    expect(service.child.stderr).toBe("");
    expect(await live.ended).toMatchObject({ code: status.UNAVAILABLE });
    await service.start();
    await Promise.all(writers);
    const bodies = (await fetchAll(chat, "r")).map(({ body }) => `${body}`);
    expect([bodies.length, new Set(bodies).size]).toEqual([500, 500]);
  });
});

test("a second process on the same folder is refused by name, and a killed one is no obstacle", async ({
  scope,
}) => {
  const { service, chat } = await startChat(scope);
  const { store_root } = service.rows;
  expect(await refusalToStart(scope, { store_root })).toEqual([
    expect.stringContaining(`store_root ${store_root} is in use by process ${service.child.pid}`),
  ]);
  await chat.openRoom({ room: "r" });
  await service.restart("SIGKILL");
  expect(await chat.getRoom({ room: "r" })).toMatchObject({ room: { name: "r" } });
});

test("a port in use or an unusable folder gets one plain line", async ({ scope }) => {
  const { address } = await startProxy(scope, 1);
  expect(await refusalToStart(scope, { listen: address })).toEqual([
    expect.stringContaining(`${address}: the port is in use`),
  ]);
  expect(await refusalToStart(scope, { metrics_listen: address })).toEqual([
    expect.stringContaining("metrics_listen"),
  ]);
  const file = join(scope.tempDir(), "a file");
  writeFileSync(file, "");
  expect(await refusalToStart(scope, { store_root: join(file, "chat") })).toEqual([
    expect.stringContaining("cannot use store_root"),
  ]);
});

test("data of a newer format, or of another service, is refused by name", async ({ scope }) => {
  for (const [name, version, problem] of [
    ["postroom-chat", 4, "format version 4 of postroom-chat, but this release reads up to 3"],
    ["postroom-board", 1, "not postroom-chat data"],
  ]) {
    const store_root = scope.tempDir();
    await (await openStoreFolder(store_root, { name, version })).close();
    expect(await refusalToStart(scope, { store_root })).toEqual([expect.stringContaining(problem)]);
  }
});

test("bad rows are all reported, and nothing is created", async ({ scope }) => {
  const store_root = join(scope.tempDir(), "data");
  expect(
    await refusalToStart(scope, { store_root, room_bytes_cliff: "10MB", body_bytes_max: 4 * 1024 * 1024 }),
  ).toEqual([
    expect.stringMatching(
      /CONF_ROW_INVALID: .*chatstore.conf:\d+: room_bytes_cliff is "10MB" but must be a whole number/,
    ),
    expect.stringMatching(/CONF_ROW_INVALID: .*chatstore.conf:\d+: body_bytes_max .* could not read it back/),
  ]);
  expect(existsSync(store_root)).toBe(false);
});
