import { randomBytes } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { BACK_ENDS, message, startChat } from "../chat/support.js";
import { spawnPostroom } from "../cli/support.js";
import { PATIENT, until } from "../cluster/support.js";
import { appendToEach, drain, openRooms } from "../feed/support.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { contentsOf, manifestOf, roomNames, run } from "./support.js";

const start = (scope, address, ...words) => spawnPostroom(scope, ["chat", ...words, "--address", address]);

/** Starts a backup through a link that is cut once `bytes` have come, and waits for that. */
async function cutOffBackup(scope, { service }, dir, bytes, ...flags) {
  const proxy = await startProxy(scope, Number(service.address.split(":")[1]));
  proxy.cutAfter(bytes);
  const backup = start(scope, proxy.address, "backup", dir, ...flags);
  await until("the link is cut", () => proxy.isCut);
  return { proxy, backup };
}

async function largeRoom(chat, room) {
  await chat.openRoom({ room });
  for (const _ of range(1, 4)) await chat.append(message(room, randomBytes(200_000)));
}

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("rooms that are written, trimmed or destroyed half-way through their export come out whole, or not at all", async ({
    scope,
  }) => {
    const from = await startChat(scope, backEnd, { ...PATIENT, allow_erase: true });
    for (const room of ["destroyed", "reopened", "trimmed", "written"]) await largeRoom(from.chat, room);
    const dir = scope.tempDir();
    const { proxy, backup } = await cutOffBackup(scope, from, dir, 1_000_000);
    for (const room of ["destroyed", "reopened"]) await from.chat.destroyRoom({ room });
    await from.chat.openRoom({ room: "reopened" });
    await from.chat.trimRoom({ room: "trimmed", throughSeq: 3 });
    await from.chat.append(message("written", "new"));
    proxy.mend();

    expect(await backup.exited, backup.stderr).toBe(0);
    expect(readdirSync(join(dir, "rooms", "0"))).toHaveLength(3);
    const to = await startChat(scope);
    expect(await run(scope, to, "restore", dir)).toMatchObject({ code: 0 });
    expect(await contentsOf(to.chat)).toEqual(await contentsOf(from.chat));
  });

  test("a restore outlasts a kill of the server, and after a kill of its own the next one finishes it", async ({
    scope,
  }) => {
    const [from, to] = await Promise.all([startChat(scope), startChat(scope, backEnd, PATIENT)]);
    const rooms = await openRooms(from.chat, "room ", 400);
    await appendToEach(from.chat, rooms);
    await drain(from.chat, { group: "push" });
    const dir = scope.tempDir();
    await run(scope, from, "backup", dir);
    const restored = async () => (await roomNames(to.chat)).length;

    const first = start(scope, to.service.address, "restore", dir);
    await until("a room is restored", restored);
    await to.service.child.kill();
    first.signal("SIGSTOP");
    await to.service.start();
    const before = await until("the store serves", restored);
    first.signal("SIGCONT");
    await until("the restore has gone on", async () => (await restored()) > before);
    await first.kill();

    const { code, stdout } = await run(scope, to, "restore", dir, "--json");
    const counts = JSON.parse(stdout);
    expect({ code, ...counts }).toMatchObject({
      code: 0,
      changedRooms: 0,
      rooms: 400 - counts.existingRooms,
    });
    expect(counts.existingRooms).toBeGreaterThan(before);
    expect(await contentsOf(to.chat)).toEqual(await contentsOf(from.chat));
    const events = await drain(to.chat, { group: "push" });
    expect(events.toSorted()).toEqual(rooms.map((room) => `${room} rewound 1`).sort());
  });
});

test("a backup whose server stays away ends with no manifest, and the next takes over its folder", async ({
  scope,
}) => {
  const from = await startChat(scope);
  await largeRoom(from.chat, "large");
  const dir = scope.tempDir();
  const { backup } = await cutOffBackup(scope, from, dir, 500_000, "--timeout", "3");
  expect(await backup.exited).toBe(1);
  expect(backup.stderr).toMatch(/the server has sent nothing for 3 s\n$/);
  expect(existsSync(join(dir, "manifest.jsonl"))).toBe(false);
  expect((await run(scope, from, "restore", dir)).stderr).toContain("was never finished");

  expect(await run(scope, from, "backup", dir)).toMatchObject({ code: 0 });
  expect(readdirSync(dir).sort()).toEqual(["manifest.jsonl", "rooms"]);
  expect(manifestOf(dir)).toMatchObject([{ format: "postroom-chat-backup/1" }, { room: "large" }, {}]);
});
