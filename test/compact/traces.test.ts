import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { editStore, spoilEntries } from "../chat/spoil.js";
import { appendAll, eraseMember, message } from "../chat/support.js";
import { range } from "../support/range.js";
import { record } from "../support/stock-client.js";
import { test } from "../support/test.js";
import { compact, lastFrame, startStore, tracesOf } from "./support.js";

const member = "mallory";
const ROOMY = { journal_bytes_max: 2 ** 26 };
const traceKeys = () => ({ start: Buffer.from("w"), end: Buffer.from("x") });

/** What ExportMember gives, as "<room> <seq>" and "<room> cursor", and how it ends. */
async function exported(chat, name = member) {
  const { frames, ended } = record(chat.exportMember({ member: name }));
  const { reason, metadata } = await ended;
  const found = frames.flatMap(({ room, messages, cursor }) =>
    [...messages.map(({ seq }) => seq), ...(cursor ? ["cursor"] : [])].map((what) => `${room} ${what}`),
  );
  return { found, ...(reason && { reason, room: metadata.room }) };
}

/** Rooms "a", "b" and "c", in each of which the member sent seqs 1, 2 and 300. */
async function threeRooms(scope) {
  const store = await startStore(scope, "embedded", ROOMY);
  for (const room of ["a", "b", "c"]) {
    await store.chat.openRoom({ room });
    const sender = (seq) => ([1, 2, 300].includes(seq) ? member : "alice");
    await appendAll(
      store.chat,
      range(1, 300).map((seq) => message(room, `<${room} ${seq}>`, { sender: sender(seq) })),
    );
  }
  return store;
}
const ALL = ["a", "b", "c"].flatMap((room) => [1, 2, 300].map((seq) => `${room} ${seq}`));

/** Changes a byte of a text wherever the files of a stopped store have it. */
function spoilText({ rows: { store_root } }, text) {
  for (const name of readdirSync(store_root)) {
    const bytes = readFileSync(join(store_root, name));
    if (!bytes.includes(text)) continue;
    for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text)) bytes[at] ^= 1;
    writeFileSync(join(store_root, name), bytes);
  }
}

/** Leaves a stopped store with no traces, as format 2 had it, and with this progress of the upgrade. */
function dropTraces(service, progress) {
  return editStore(service, (db) => {
    for (const key of [...db.getKeys(traceKeys())]) db.removeSync(key);
    if (progress) db.putSync(Buffer.from("W"), Buffer.from(JSON.stringify(progress)));
    else db.removeSync(Buffer.from("W"));
  });
}

test("traces outlast a kill, also one between the checkpoint of their rooms and their own", async ({
  scope,
}) => {
  const { chat, service } = await threeRooms(scope);
  await chat.ack({ room: "c", member, readSeq: 1 });
  await service.child.kill("SIGKILL");
  const folder = service.rows.store_root;
  const journal = readdirSync(folder)
    .filter((name) => /^journal-\d+$/.test(name))
    .map((name) => [join(folder, name), readFileSync(join(folder, name))]);
  await service.start();
  expect(await exported(chat)).toEqual({ found: [...ALL, "c cursor"] });

  await service.child.kill("SIGTERM");
  await editStore(service, (db) => {
    for (const key of [...db.getKeys(traceKeys())]) db.removeSync(key);
  });
  for (const [path, bytes] of journal) writeFileSync(path, bytes);
  await service.start();
  await service.restart("SIGTERM");
  expect(await exported(chat)).toEqual({ found: [...ALL, "c cursor"] });
});

test("a member who sends again where a compaction removed its trace is found", async ({ scope }) => {
  const { chat } = await threeRooms(scope);
  await eraseMember(chat, { member });
  await compact(chat);
  await chat.append(message("b", "back", { sender: member }));

  expect(await exported(chat)).toEqual({ found: ["b 301"] });
});

test("the upgrade reads the rooms once, and goes on from where it was cut short", async ({ scope }) => {
  const { chat, service } = await threeRooms(scope);
  const upgradeFrom = async (progress) => {
    await service.child.kill("SIGTERM");
    await dropTraces(service, progress);
    await service.start();
    return service.logs.findLast(({ msg }) => msg === "indexed the rooms by member");
  };
  expect(await upgradeFrom({ room: "b", seq: 256 })).toMatchObject({ rooms: 2, messages: 344 });
  expect(await exported(chat)).toEqual({ found: ALL.slice(3) });
  expect(await upgradeFrom(undefined)).toMatchObject({ rooms: 3, messages: 900 });
  await service.restart("SIGKILL");
  expect(service.child.stdout).not.toContain("by member");
  expect(await exported(chat)).toEqual({ found: ALL });
});

test.for(["the tables", "the journal", "the tables before the upgrade"])(
  "a member's message that is damaged in %s is reported, after the rest is exported or erased",
  async (where, { scope }) => {
    const { chat, service } = await threeRooms(scope);
    await chat.append(message("c", "the last write, whose damage would pass for a torn one"));
    await service.child.kill(where === "the journal" ? "SIGKILL" : "SIGTERM");
    if (where.endsWith("upgrade")) await dropTraces(service);
    spoilText(service, "<b 300>");
    await service.start();

    const damage = { reason: "STORE_CORRUPT", room: "b" };
    expect(await exported(chat)).toEqual({ found: ALL.filter((one) => one !== "b 300"), ...damage });
    const { frames, ended } = record(chat.eraseMember({ member }));
    expect(await ended).toMatchObject({ reason: "STORE_CORRUPT", metadata: { room: "b" } });
    expect(frames.at(-1)).toMatchObject({ erasedCount: 8, done: false });
    await compact(chat);
    expect(await exported(chat)).toEqual({ found: [], ...damage });

    await chat.trimRoom({ room: "b", throughSeq: 300 });
    expect(await lastFrame(chat.eraseMember({ member }))).toMatchObject({ done: true });
    await compact(chat);
    expect(await tracesOf({ service }, member)).toEqual([]);
  },
);

test("a room whose counters were damaged before the upgrade is reported", async ({ scope }) => {
  const { chat, service } = await threeRooms(scope);
  await service.child.kill("SIGTERM");
  await dropTraces(service);
  await spoilEntries(service, "a", "h");
  await service.start();
  expect(await exported(chat)).toEqual({ found: ALL.slice(3), reason: "STORE_CORRUPT", room: "a" });
});

test("a damaged entry of the index hides nothing", async ({ scope }) => {
  const { chat, service } = await threeRooms(scope);
  await service.child.kill("SIGTERM");
  await editStore(service, (db) => {
    for (const { key, value } of [...db.getRange(traceKeys())]) db.putSync(key, Buffer.alloc(value.length));
  });
  await service.start();
  expect(await exported(chat)).toEqual({ found: ALL });
  await compact(chat);
  expect(await exported(chat)).toEqual({ found: ALL });
});

test("a member is found all through a room of several regions, and is written once for each", async ({
  scope,
}) => {
  const { chat, service } = await startStore(scope, "embedded", { journal_bytes_max: 500_000 });
  const own = [1, 65_536, 65_537, 70_000];
  await chat.openRoom({ room: "r" });
  const appends = range(1, 70_000).map((seq) => message("r", "", own.includes(seq) && { sender: member }));
  await appendAll(chat, appends, 2000);
  await service.child.kill("SIGTERM");
  await editStore(service, (db) => expect(db.getKeysCount(traceKeys())).toBe(4));
  await service.start();
  expect(await exported(chat)).toEqual({ found: own.map((seq) => `r ${seq}`) });
});
