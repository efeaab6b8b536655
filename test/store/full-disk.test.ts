import { cpSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { startBoard, textsOf } from "../board/support.js";
import { bodiesOf, filledRoom, message, startChat } from "../chat/support.js";
import { unpackStore } from "../samples/chat-embedded/unpack.js";
import { repoRoot } from "../support/scope.js";
import { Service } from "../support/service.js";
import { KIB, MIB, smallDisk } from "../support/small-disk.js";
import { test } from "../support/test.js";

const NO_SPACE = /no space left on device/;

async function expectRefusedStart(service) {
  const child = service.spawn();
  expect(await child.exited).toBe(1);
  expect(child.stderr).toMatch(/^cannot use store_root \S+: no space left on device\n$/);
}

describe.each([
  ["chat-store", "chat-embedded/v1"],
  ["board", "board/embedded-v1"],
])("%s on a disk with no byte free", (name, sample) => {
  async function onSmallDisk(scope) {
    const disk = await smallDisk(scope, 16 * MIB);
    return { disk, service: await Service.create(scope, name, { store_root: disk.root }) };
  }

  test("refuses a first start, and starts once there is space", async ({ scope }) => {
    const { disk, service } = await onSmallDisk(scope);
    for (const left of [0, 8 * KIB, 20 * KIB]) {
      disk.leave(left);
      await expectRefusedStart(service);
    }
    disk.clear();
    await service.start();
  });

  test("refuses a start on a lock file that has no blocks yet", async ({ scope }) => {
    const { disk, service } = await onSmallDisk(scope);
    await (await service.start()).child.kill("SIGTERM");
    const lockFile = join(disk.root, "owner.mdb-lock");
    writeFileSync(lockFile, "");
    truncateSync(lockFile, 16 * KIB);
    disk.leave(0);
    await expectRefusedStart(service);
  });

  test("refuses a start on a copy that lacks its lock files", async ({ scope }) => {
    const { disk, service } = await onSmallDisk(scope);
    await (await service.start()).child.kill("SIGTERM");
    rmSync(join(disk.root, "store.mdb-lock"));
    disk.leave(0);
    await expectRefusedStart(service);
  });

  test("refuses an upgrade, and makes it once there is space", async ({ scope }) => {
    const { disk, service } = await onSmallDisk(scope);
    await (await service.start()).child.kill("SIGTERM");
    cpSync(unpackStore(scope, join(repoRoot, "test/samples", sample)), disk.root, { recursive: true });
    disk.leave(0);
    await expectRefusedStart(service);
    disk.clear();
    await service.start();
  });
});

test.for(["SIGTERM", "SIGKILL"])(
  "after %s, chat-store restarts on a full disk, serves reads and says why it refuses writes",
  async (signal, { scope }) => {
    const disk = await smallDisk(scope, 16 * MIB);
    const { service, chat } = await startChat(scope, "embedded", {
      store_root: disk.root,
      disk_retry_ms: 20,
    });
    await filledRoom(chat, "r", 2);
    await service.child.kill(signal);
    disk.leave(0);
    await service.start();

    expect(await bodiesOf(chat, "r")).toEqual(["1", "2"]);
    await expect(chat.append(message("r", "3"))).rejects.toMatchObject({
      reason: "STORE_UNAVAILABLE",
      message: expect.stringMatching(NO_SPACE),
    });
    disk.clear();
    await chat.append(message("r", "3"));
    await service.restart("SIGKILL");
    expect(await bodiesOf(chat, "r")).toEqual(["1", "2", "3"]);
  },
);

test("the board restarts on a full disk, and names it as the cause of a write that was cut short", async ({
  scope,
}) => {
  const disk = await smallDisk(scope, 16 * MIB);
  const board = await startBoard(scope, { store_root: disk.root });
  await board.post({ text: "kept" });
  disk.leave(0);
  await board.service.restart("SIGKILL");
  expect(textsOf(await board.posts())).toEqual(["kept"]);

  disk.leave(32 * KIB);
  expect(await board.post({ text: "x".repeat(60_000) })).toMatchObject({ durable: false });
  await board.service.child.printed(/not serving/);
  expect(board.service.child.stdout).toMatch(NO_SPACE);
});
