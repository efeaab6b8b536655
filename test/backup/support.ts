import { readFileSync } from "node:fs";
import { join } from "node:path";
import { exportText } from "../chat/support.js";
import { postroom } from "../cli/support.js";

/** Runs `postroom chat <words>` against a store. */
export function run(scope, { service }, ...words) {
  return postroom(scope, ["chat", ...words, "--address", service.address]);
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
