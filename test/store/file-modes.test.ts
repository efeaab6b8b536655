import { chmodSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { startBoard } from "../board/support.js";
import { filledRoom, message, startChat } from "../chat/support.js";
import { compact } from "../compact/support.js";
import { test } from "../support/test.js";

test("in a store_root that anyone may enter, only the owner can read the files", async ({ scope }) => {
  const roots = [scope.tempDir(), scope.tempDir()];
  for (const root of roots) chmodSync(root, 0o755);
  await startBoard(scope, { store_root: roots[0] });
  const { chat } = await startChat(scope, "embedded", { store_root: roots[1], allow_erase: true });
  await filledRoom(chat, "r", 1);
  await compact(chat);
  await chat.append(message("r", "2"));

  const files = roots.flatMap((root) => readdirSync(root).map((name) => join(root, name)));
  expect(files.filter((file) => file.endsWith("store.mdb"))).toHaveLength(2);
  expect(files.filter((file) => statSync(file).mode & 0o077)).toEqual([]);
});
