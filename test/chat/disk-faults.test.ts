import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ChatStoreService } from "@postroom/contracts/chat";
import { describe, expect } from "vitest";
import { spawnPostroom } from "../cli/support.js";
import { brief, chatClient, follow as followEvents } from "../client/support.js";
import { range } from "../support/range.js";
import { Service } from "../support/service.js";
import { record, stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { appendAll, fetchAll, filledRoom, follow, importText, message, startChat } from "./support.js";

function limitFileSize(service, bytes) {
  execFileSync("prlimit", [`--pid=${service.child.process.pid}`, `--fsize=${bytes}:unlimited`]);
}

/** Flips a bit wherever the store holds `text`. */
function damage(service, text) {
  let flipped = 0;
  for (const name of readdirSync(service.rows.store_root)) {
    const file = join(service.rows.store_root, name);
    const bytes = readFileSync(file);
    for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text), flipped++) bytes[at] ^= 1;
    writeFileSync(file, bytes);
  }
  expect(flipped).toBeGreaterThan(0);
}

describe.each([
  ["the journal", {}],
  ["LMDB", { journal_bytes_max: 50_000 }],
])("when %s cannot grow", (_, rows) => {
  test("writes are refused whole, reads go on, and all resumes with space", async ({ scope }) => {
    const { service, chat } = await startChat(
      scope,
      "embedded",
      { disk_retry_ms: 20, ...rows },
      { fresh: true },
    );
    await chat.openRoom({ room: "r" });
    limitFileSize(service, 600_000);
    const body = (seq) => Buffer.alloc(30_000, seq);
    let stored = 0;
    const refusal = await (async () => {
      while (stored < 100) stored = (await chat.append(message("r", body(stored + 1)))).seq;
    })().catch((error) => error);

    expect(refusal).toMatchObject({ reason: "STORE_UNAVAILABLE" });
    expect(await chat.health()).toBe("NOT_SERVING");
    expect(await fetchAll(chat, "r")).toHaveLength(stored);
    const big = `q:0\tm|1|1|1|a|${"ab".repeat(700_000)}\nq:n\t1\nmeta:bytes\t700000`;
    await expect(importText(chat, "imported", big)).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });

    limitFileSize(service, "unlimited");
    await expect.poll(chat.health).toBe("SERVING");
    expect(await chat.append(message("r", body(stored + 1)))).toMatchObject({ seq: stored + 1 });
    await service.restart("SIGKILL");
    const messages = await fetchAll(chat, "r");
    expect(messages.map(({ seq, body: found }) => found.equals(body(seq)))).toEqual(
      Array(stored + 1).fill(true),
    );
    expect((await chat.listRooms()).rooms).toHaveLength(1);
    expect(await chat.auditRoom({ room: "r" })).toEqual({ ok: true, problems: [] });
  });
});

test("a log on the full disk stops nothing", async ({ scope }) => {
  const log = join(scope.tempDir(), "log");
  const toLog = { wrapper: ["sh", "-c", 'exec "$@" >"$0"', log] };
  const service = await Service.create(scope, "chat-store", { disk_retry_ms: 20 }, toLog);
  service.spawn();
  const chat = stockClient(scope, ChatStoreService, service.address);
  await filledRoom(chat, "r", 1);
  limitFileSize(service, 1);
  await expect(chat.append(message("r", "2"))).rejects.toMatchObject({ reason: "STORE_UNAVAILABLE" });
  expect(await fetchAll(chat, "r")).toHaveLength(1);

  limitFileSize(service, "unlimited");
  expect(await chat.append(message("r", "2"))).toMatchObject({ seq: 2 });
  expect(await service.child.kill("SIGTERM")).toBe(0);
  expect(readFileSync(log, "utf8")).toContain("serving again");
});

test("on one stream, nothing overtakes an append that the disk refused", async ({ scope }) => {
  const { service, chat } = await startChat(scope, "embedded", {}, { fresh: true });
  await chat.openRoom({ room: "r" });
  const stream = chat.appendStream();
  const { frames } = record(stream);
  const send = async (...keys) => {
    const count = frames.length;
    stream.write({ appends: keys.map((key) => message("r", key, { idempotencyKey: key })) });
    await expect.poll(() => frames.length).toBe(count + 1);
    return frames[count].results.map(({ seq, refusal }) => refusal?.reason ?? seq);
  };
  limitFileSize(service, 1);
  expect(await send("first")).toEqual(["STORE_UNAVAILABLE"]);
  limitFileSize(service, "unlimited");
  expect(await send("second")).toEqual(["STORE_UNAVAILABLE"]);
  expect(await send("first", "second")).toEqual([1, 2]);
});

describe.each([
  ["in LMDB", "SIGTERM"],
  ["in the journal's last write", "SIGKILL"],
])("a damaged row %s", (_, signal) => {
  test("is reported by room and seq, never served, and harms no other", async ({ scope }) => {
    const { service, chat } = await startChat(scope);
    await Promise.all([filledRoom(chat, "bad", 2), filledRoom(chat, "good", 3)]);
    for (const room of ["bad", "good"]) await chat.joinRoom({ room, member: "bob" });
    await appendAll(chat, [message("bad", "a body to spoil"), message("bad", "4")]);
    await service.child.kill(signal);
    damage(service, "body to spoil");
    await service.start();

    const corrupt = { reason: "STORE_CORRUPT", metadata: { room: "bad", seq: "3" } };
    await expect(chat.fetch({ room: "bad" })).rejects.toMatchObject(corrupt);
    expect(await record(chat.exportRoom({ room: "bad" })).ended).toMatchObject(corrupt);
    expect(await chat.auditRoom({ room: "bad" })).toEqual({
      ok: false,
      problems: [expect.stringContaining("seq 3 is damaged")],
    });
    const inbox = await follow(chat.subscribeInbox({ member: "bob" })).caughtUp();
    expect(inbox.frames.filter((frame) => frame.damage)).toMatchObject([{ room: "bad", damage: { seq: 3 } }]);
    expect([inbox.seqs("bad"), inbox.seqs("good")]).toEqual([[1, 2], range(1, 3)]);
    expect((await chat.fetch({ room: "bad", afterSeq: 3 })).messages).toMatchObject([{ seq: 4 }]);
    expect(await chat.append(message("good", "4"))).toMatchObject({ seq: 4 });
  });
});

test("an inbox is told of each damaged room once, and its other rooms go on", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  await Promise.all([
    filledRoom(chat, "row", 2),
    filledRoom(chat, "counters", 77),
    filledRoom(chat, "good", 1),
  ]);
  for (const room of ["row", "counters", "good"]) await chat.joinRoom({ room, member: "bob" });
  await chat.append(message("row", "a body to spoil"));
  await service.child.kill("SIGTERM");
  damage(service, "body to spoil");
  damage(service, '"headSeq":77');
  await service.start();

  const typed = chatClient(scope, { address: service.address });
  const { seen } = followEvents(typed.inbox({ member: "bob" }, { ack: "manual" }));
  const words = `chat tail --member bob --follow --no-ack --address ${service.address}`;
  const command = spawnPostroom(scope, words.split(" "));
  await expect.poll(() => brief(seen)).toContain("caught_up");
  await chat.append(message("row", "behind the damage"));
  await chat.append(message("good", "still flowing"));
  await expect
    .poll(() => brief(seen))
    .toEqual([
      "damaged counters",
      "message good 1",
      "message row 1",
      "message row 2",
      "damaged row 3",
      "caught_up",
      "message good 2",
    ]);
  await command.printed(/still flowing/);
  await command.printed(/"row", seq 3 is damaged; the other rooms go on/);
});

test("damaged counters are reported for that room alone", async ({ scope }) => {
  const { service, chat } = await startChat(scope);
  await Promise.all([filledRoom(chat, "bad", 77), filledRoom(chat, "good", 1)]);
  await service.restart("SIGTERM");
  await chat.append(message("bad", "in the journal"));
  await service.child.kill("SIGKILL");
  damage(service, '"headSeq":77');
  await service.start();
  await expect(chat.append(message("bad", ""))).rejects.toMatchObject({ reason: "STORE_CORRUPT" });
  expect(await chat.auditRoom({ room: "bad" })).toMatchObject({ ok: false });
  expect((await chat.listRooms()).rooms).toMatchObject([{ name: "good" }]);
  const { kept } = service.logs.find(({ level }) => level === "error");
  expect(readFileSync(kept[0], "latin1")).toContain("in the journal");
});
