import { appendFileSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MARK } from "@postroom/chat-store/storage/embedded/layout/batch";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { appendAll, fetchAll, filledRoom, message, startChat } from "./support.js";

const CLEAN = { ok: true, problems: [] };
const MISSING = "acknowledged writes are missing";
const TORN = "dropped the journal's torn tail";
const complaints = (service) => service.logs.filter(({ level }) => level !== "info").map(({ msg }) => msg);

/** A killed store whose journal ends with a flush of 30 messages. `lastAt` is where that flush starts. */
async function killedStore(scope, rows) {
  const { service, chat } = await startChat(scope, "embedded", rows);
  await filledRoom(chat, "r", 270);
  await appendAll(
    chat,
    range(1, 30).map(() => message("r", "the last flush")),
  );
  await service.child.kill("SIGKILL");
  const inStore = (name) => join(service.rows.store_root, name);
  const bytes = readFileSync(inStore("journal-1"));
  const lastAt = bytes.lastIndexOf(MARK, bytes.indexOf("the last flush"));
  return { service, chat, inStore, file: inStore("journal-1"), bytes, lastAt };
}

test.for([
  ["zeroed", ({ file, bytes, lastAt }) => writeFileSync(file, bytes.fill(0, lastAt))],
  ["partly zeroed", ({ file, bytes, lastAt }) => writeFileSync(file, bytes.fill(0, lastAt + 200))],
  ["cut off", ({ file, lastAt }) => truncateSync(file, lastAt)],
  ["cut short", ({ file, lastAt }) => truncateSync(file, lastAt + 200)],
])(
  "a last flush that is %s shows in the log and the audit until the operator clears it",
  async ([, lose], { scope }) => {
    const store = await killedStore(scope);
    const { service, chat, inStore } = store;
    lose(store);

    for (const start of [() => service.start(), () => service.restart("SIGTERM")]) {
      await start();
      expect(await fetchAll(chat, "r")).toHaveLength(270);
      expect(complaints(service)).toContain(MISSING);
      expect(await chat.auditRoom({ room: "r" })).toEqual({
        ok: false,
        problems: [expect.stringContaining(MISSING)],
      });
    }
    await chat.openRoom({ room: "later" });
    expect(await chat.auditRoom({ room: "later" })).toEqual(CLEAN);
    rmSync(inStore("lost-writes"));
    expect(await chat.auditRoom({ room: "r" })).toEqual(CLEAN);
  },
);

test("a journal file that is missing is reported", async ({ scope }) => {
  const { service, chat, file } = await killedStore(scope);
  await (await service.start()).restart("SIGTERM");
  await chat.append(message("r", "lost"));
  await service.child.kill("SIGKILL");
  rmSync(file);
  await service.start();

  expect(complaints(service)).toContain(MISSING);
  expect(await chat.auditRoom({ room: "r" })).toMatchObject({ ok: false });
});

test("a torn write is logged, and is no loss", async ({ scope }) => {
  const { service, chat, file, bytes, lastAt } = await killedStore(scope);
  truncateSync(file, bytes.findLastIndex((byte) => byte !== 0) + 5);
  appendFileSync(file, bytes.subarray(lastAt, lastAt + 100));
  await service.start();

  expect(complaints(service)).toEqual([TORN]);
  expect(await fetchAll(chat, "r")).toHaveLength(300);
  expect(await chat.auditRoom({ room: "r" })).toEqual(CLEAN);
});

test("without the mark of what was flushed, a flush that is cut short passes for a torn write", async ({
  scope,
}) => {
  const { service, chat, inStore, file, lastAt } = await killedStore(scope);
  truncateSync(file, lastAt + 200);
  writeFileSync(inStore("flushed"), "not a mark");
  await service.start();

  expect(complaints(service)).toEqual([TORN]);
  expect(await chat.auditRoom({ room: "r" })).toEqual(CLEAN);
});

test("a journal row with a damaged size takes no later flush with it", async ({ scope }) => {
  const { service, chat, file, bytes, lastAt } = await killedStore(scope);
  // The row of seq 270 follows the body "269". Its size is in its bytes 4 to 7.
  const rowAt = bytes.lastIndexOf("\x03269", lastAt) + 4;
  bytes[rowAt + 5] ^= 1;
  writeFileSync(file, bytes);
  await (await service.start()).restart("SIGTERM");

  await expect(chat.fetch({ room: "r", afterSeq: 269 })).rejects.toMatchObject({ metadata: { seq: "270" } });
  expect((await chat.fetch({ room: "r", afterSeq: 270 })).messages).toHaveLength(30);
});
