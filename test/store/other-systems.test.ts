import { readdirSync, readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Table } from "@postroom/board/record/embedded/table";
import { transact } from "@postroom/chat-store/storage/embedded/database";
import { openStoreFolder } from "@postroom/store/store-folder";
import { describe, expect } from "vitest";
import { startBoard, textsOf } from "../board/support.js";
import { bodiesOf, filledRoom, message, startChat } from "../chat/support.js";
import { commandsOf } from "../cli/support.js";
import { compact, keepWriting } from "../compact/support.js";
import { test } from "../support/test.js";
import { withFault } from "./faults.js";

describe("under Windows' rules for files", () => {
  const WINDOWS = withFault("windows");

  test("chat-store writes, replays its journal, and compacts while it is written to", async ({ scope }) => {
    const { service, chat } = await startChat(scope, "embedded", { allow_erase: true }, WINDOWS);
    await Promise.all([filledRoom(chat, "r", 2), filledRoom(chat, "busy", 1)]);
    await service.restart("SIGKILL");
    const stopWriting = keepWriting(chat, "busy", 1);
    for (const _ of [1, 2, 3]) expect(await compact(chat)).toMatchObject({ done: true });
    await stopWriting();
    await chat.append(message("r", "3"));
    await service.restart("SIGKILL");
    expect(await bodiesOf(chat, "r")).toEqual(["1", "2", "3"]);
  });

  test("chat-store notes a loss, and keeps a copy of the journal", async ({ scope }) => {
    const { service, chat } = await startChat(scope, "embedded", {}, WINDOWS);
    await filledRoom(chat, "r", 2);
    await service.child.kill("SIGKILL");
    truncateSync(join(service.rows.store_root, "journal-1"), 10);
    await service.start();
    expect(readdirSync(service.rows.store_root)).toEqual(
      expect.arrayContaining(["lost-writes", expect.stringContaining("journal-1.kept-")]),
    );
  });

  test("the board stores a post", async ({ scope }) => {
    const board = await startBoard(scope, {}, WINDOWS);
    await board.post({ text: "kept" });
    await board.service.restart("SIGKILL");
    expect(textsOf(await board.posts())).toEqual(["kept"]);
  });

  test("the commands back up, and export over an earlier file", async ({ scope }) => {
    const { service, chat } = await startChat(scope);
    await filledRoom(chat, "r", 2);
    const [run, dir] = [commandsOf(scope, "chat", service), scope.tempDir()];
    for (const words of [`backup ${dir}/backup`, `export r --out ${dir}/r`, `export r --out ${dir}/r`])
      expect(await run(words, WINDOWS)).toMatchObject({ code: 0 });
    expect(readdirSync(join(dir, "backup"))).toContain("manifest.jsonl");
    expect(readFileSync(join(dir, "r"), "utf8")).toContain("q:n\t2");
  });
});

test("no read finds the database closed while its file is replaced", async ({ scope }) => {
  const folder = await openStoreFolder(scope.tempDir(), { name: "made-up", version: 1 });
  scope.defer(folder.close);
  const put = (db, value) => transact(db, (batch) => batch.put("key", Buffer.from(value)));
  await put(folder.db, "old");
  const replacement = folder.file.startReplacement();
  await put(replacement.db, "new");
  const seen = new Set();
  const reading = (async () => {
    for (let step = 1; !seen.has("new"); step++) {
      seen.add(`${folder.db.get(Buffer.from("key"))}`);
      await (step % 50 === 0 ? nextTurn() : undefined);
    }
  })();
  await Promise.all([reading, replacement.install().then(replacement.close)]);
  expect([...seen]).toEqual(["old", "new"]);
});

test.for([
  ["chat-store", (db) => transact(db, (batch) => batch.put("key", Buffer.from("value")))],
  [
    "the board",
    (db) =>
      new Table(db, { retention_seconds: 60, retention_bytes_max: 1e6, batch_entries_max: 10 }, "s").append(
        0,
        [{ key: "pane.a", value: Buffer.from("value") }],
        0,
      ),
  ],
])(
  "on macOS, a write of %s ends only after a full flush that follows its commit",
  async ([, write], { scope }) => {
    const { db, close } = await openStoreFolder(scope.tempDir(), { name: "made-up", version: 1 });
    scope.defer(close);
    const { platform } = process;
    Object.defineProperty(process, "platform", { value: "darwin" });
    scope.defer(() => Object.defineProperty(process, "platform", { value: platform }));
    const lastCommit = () => db.getStats().lastTxnId;
    const before = lastCommit();
    let flushed = before;
    const { sync } = db;
    db.sync = (done) => {
      const covered = lastCommit();
      sync.call(db, (error) => {
        flushed = covered;
        done(error);
      });
    };

    await write(db);
    expect(flushed).toBe(before + 1);
  },
);
