import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { exportText, filledRoom, startChat } from "../chat/support.js";
import { postroom } from "../cli/support.js";
import { drain } from "../feed/support.js";

/** Runs `postroom chat <words>` against a store. */
export function run(scope, { service }, ...words) {
  return postroom(scope, ["chat", ...words, "--address", service.address]);
}

/** A store with three messages in each room, which the group "push" has had, and its backup. */
export async function backedUp(scope, rooms) {
  const from = await startChat(scope);
  for (const room of rooms) await filledRoom(from.chat, room, 3);
  await drain(from.chat, { group: "push" });
  const dir = scope.tempDir();
  expect(await run(scope, from, "backup", dir)).toMatchObject({ code: 0 });
  return { from, dir };
}

export async function roomNames(chat) {
  return (await chat.listRooms({ pageSize: 1000 })).rooms.map(({ name }) => name);
}

/** Each room's plane text, by name. */
export async function contentsOf(chat) {
  const names = await roomNames(chat);
  return new Map(await Promise.all(names.map(async (room) => [room, await exportText(chat, room)])));
}

export function manifestOf(dir) {
  return readFileSync(join(dir, "manifest.jsonl"), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export function fileOf(dir, room) {
  return join(dir, manifestOf(dir).find((entry) => entry.room === room).file.path);
}
