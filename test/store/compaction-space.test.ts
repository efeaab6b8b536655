import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { appendAll, fetchAll, message, startChat } from "../chat/support.js";
import { commandsOf } from "../cli/support.js";
import { chatClient } from "../client/support.js";
import { compact } from "../compact/support.js";
import { range } from "../support/range.js";
import { MIB, smallDisk } from "../support/small-disk.js";
import { test } from "../support/test.js";
import { withFault } from "./faults.js";

const copiesIn = (root) => readdirSync(root).filter((name) => name.includes("next"));
const noSpace = {
  reason: "LIMIT_REACHED",
  message: expect.stringMatching(/needs about [\d.]+ MiB free .* has [\d.]+ MiB/),
};

async function fill(chat, room, count, bytes) {
  await chat.openRoom({ room });
  const idempotencyKey = (n) => `${(n * 7919) % 100_003}`;
  await appendAll(
    chat,
    range(1, count).map((n) => message(room, Buffer.alloc(bytes, n), { idempotencyKey: idempotencyKey(n) })),
    Math.min(200, Math.ceil(MIB / bytes)),
  );
}

async function startOnSmallDisk(scope, options = () => ({})) {
  const disk = await smallDisk(scope, 96 * MIB);
  const rows = { store_root: disk.root, allow_erase: true, disk_retry_ms: 20 };
  return { disk, ...(await startChat(scope, "embedded", rows, options(disk))) };
}

test.for([
  ["in LMDB", (service) => service.restart("SIGTERM")],
  ["in the journal", () => {}],
])(
  "with no byte free, and an erasure %s, a compaction is refused and the store serves on",
  async ([, settle], { scope }) => {
    const { disk, service, chat } = await startOnSmallDisk(scope);
    await fill(chat, "r", 20, 1000);
    for (const erase of [() => {}, () => chat.eraseMessages({ room: "r", seqs: [1] })]) {
      disk.clear();
      await erase();
      await settle(service);
      disk.leave(0);
      await expect(compact(chat)).rejects.toMatchObject(noSpace);
      expect(await fetchAll(chat, "r")).toHaveLength(20);
    }
    disk.clear();
    expect(await compact(chat)).toMatchObject({ done: true, scrubbedRooms: 1 });
  },
);

test.for([
  ["large messages", (chat) => fill(chat, "r", 200, 100_000)],
  ["small messages", (chat) => fill(chat, "r", 30_000, 100)],
  ["many rooms", (chat) => Promise.all(range(1, 400).map((n) => fill(chat, `r${n}`, 3, 2500)))],
])(
  "a compaction of %s is refused before it writes, and the space that it names is enough",
  async ([, load], { scope }) => {
    const { disk, service, chat } = await startOnSmallDisk(scope);
    await load(chat);
    // A checkpoint that is still under way would free its journal.
    await expect
      .poll(() => readdirSync(disk.root).filter((name) => name.startsWith("journal-")))
      .toHaveLength(1);
    disk.leave(2 * MIB);
    const refusal = await compact(chat).catch((error) => error);
    expect(refusal).toMatchObject({ ...noSpace, metadata: { free_bytes: `${2 * MIB}` } });
    expect(disk.freeBytes()).toBe(2 * MIB);
    expect(await chat.health()).toBe("SERVING");

    const typed = chatClient(scope, { address: service.address });
    await expect(typed.compact()).rejects.toMatchObject(noSpace);
    expect(await commandsOf(scope, "chat", service)("compact")).toMatchObject({
      code: 1,
      stderr: noSpace.message,
    });
    expect(await service.metric('postroom_refusals_total{reason="LIMIT_REACHED"}')).toBe(3);

    const neededBytes = Number(refusal.metadata.needed_bytes);
    disk.leave(neededBytes);
    const { bytesAfter } = await compact(chat);
    expect(neededBytes).toBeLessThan(2 * bytesAfter + 4 * MIB);
  },
);

test("a compaction needs space only for what stays", async ({ scope }) => {
  const { disk, service, chat } = await startOnSmallDisk(scope);
  await fill(chat, "kept", 10, 100_000);
  await fill(chat, "destroyed", 100, 100_000);
  await fill(chat, "trimmed", 100, 100_000);
  await service.restart("SIGTERM");
  await chat.destroyRoom({ room: "destroyed" });
  await chat.trimRoom({ room: "trimmed", throughSeq: 99 });
  disk.leave(5 * MIB);
  await compact(chat);
  expect(disk.freeBytes()).toBeGreaterThan(20 * MIB);
});

test("a disk that fills during the copy ends the compaction, and the copy is removed", async ({ scope }) => {
  const { disk, service, chat } = await startOnSmallDisk(scope, ({ path }) =>
    withFault("fill-during-copy", { FILLED_DISK: path }),
  );
  await fill(chat, "r", 200, 100_000);
  const typed = chatClient(scope, { address: service.address });

  await expect(typed.compact({}, { timeoutMs: 30_000 })).rejects.toMatchObject(noSpace);
  expect(copiesIn(disk.root)).toEqual([]);
  expect(await chat.append(message("r", "after"))).toMatchObject({ seq: 201 });
  await service.restart("SIGKILL");
  expect(await fetchAll(chat, "r")).toHaveLength(201);
});

test("a limit that the free space does not show ends the compaction too", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", { allow_erase: true }, { fresh: true });
  await fill(chat, "r", 50, 100_000);
  await service.restart("SIGTERM");
  execFileSync("prlimit", [`--pid=${service.child.process.pid}`, `--fsize=${MIB}:unlimited`]);
  const typed = chatClient(scope, { address: service.address });

  await expect(typed.compact({}, { timeoutMs: 30_000 })).rejects.toMatchObject(noSpace);
  expect(copiesIn(service.rows.store_root)).toEqual([]);
});
