import { writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, vi } from "vitest";
import { test } from "../../../../test/support/test.js";
import { exportFile } from "./export-file.js";

// Makes any folder find names as those of macOS and Windows do, without regard to letter case.
vi.mock("node:fs", async (original) => {
  const fs = await original();
  const lstatSync = (path) => {
    const found = fs
      .readdirSync(dirname(path))
      .find((name) => name.toLowerCase() === basename(path).toLowerCase());
    return fs.lstatSync(found ? join(dirname(path), found) : path);
  };
  return { ...fs, lstatSync };
});

test("where letter case is ignored, a room does not take the file of one spelt another way", ({ scope }) => {
  const folder = scope.tempDir();
  const save = (room) => {
    const file = exportFile(folder, room);
    writeFileSync(file, room);
    return basename(file);
  };
  const rooms = ["lobby", "Lobby", "LOBBY", "caf\u00e9", "cafe\u0301"];

  const names = rooms.map(save);

  expect(names[0]).toBe("chat_lobby-plane.txt");
  expect(new Set(names.map((name) => name.normalize().toLowerCase())).size).toBe(rooms.length);
  expect(rooms.map(save)).toEqual(names);
});
