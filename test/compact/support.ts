import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { speakerOf } from "@postroom/chat-store/storage/embedded/layout/speakers";
import { expect } from "vitest";
import { appendAll, exportText, fetchAll, message, startChat } from "../chat/support.js";
import { PATIENT } from "../cluster/support.js";
import { range } from "../support/range.js";
import { record } from "../support/stock-client.js";

/** All that a test means to erase holds this text. */
export const SECRET = "TopSecret";
export const ROWS = { allow_erase: true, journal_bytes_max: 60_000, ...PATIENT };

export function startStore(scope, store, rows = {}) {
  return startChat(scope, store, { ...ROWS, ...rows });
}

/** Gives the last frame of a stream, or throws its refusal. */
export async function lastFrame(stream) {
  const { frames, ended } = record(stream);
  const outcome = await ended;
  if (outcome.code !== 0) throw outcome;
  return frames.at(-1);
}

export const compact = (chat) => lastFrame(chat.compact({}));

function filesOf(folder) {
  return readdirSync(folder).flatMap((name) => {
    try {
      return [[name, readFileSync(join(folder, name))]];
    } catch (error) {
      if (error.code !== "ENOENT") throw error;
      return [];
    }
  });
}

async function tablesOf(database) {
  const bytesOf = (value) => (Buffer.isBuffer(value) ? value : Buffer.from(` ${JSON.stringify(value)} `));
  const tables = [];
  for (const { tablename } of await database.query(
    "select tablename from pg_tables where schemaname = 'postroom'",
  )) {
    const rows = await database.query(`select * from postroom."${tablename}"`);
    tables.push([tablename, Buffer.concat(rows.flatMap(Object.values).flat().map(bytesOf))]);
  }
  return tables;
}

/** Bytes as they are, and all in them that could be base64 or base64url, decoded from each place that it could start. */
function readingsOf(bytes) {
  const runs = bytes.toString("latin1").match(/[\w+/-]{8,1000000}/g) ?? [];
  const decoded = (skip) => Buffer.concat(runs.map((run) => Buffer.from(run.slice(skip), "base64")));
  return [bytes, ...[0, 1, 2, 3].map(decoded)];
}

/** The files under store_root, or the tables, that hold any of the texts. */
export async function tracesOf({ database, service }, ...texts) {
  const holdsOne = (reading) => texts.some((text) => reading.includes(text));
  const pieces = database ? await tablesOf(database) : filesOf(service.rows.store_root);
  return pieces.filter(([, held]) => readingsOf(held).some(holdsOne)).map(([where]) => where);
}

/** As `tracesOf`, for SECRET and for the hashes of the senders that hold it. */
export async function secretsIn(store) {
  const hashes = ["Sender", "Member"].map((name) => speakerOf(Buffer.from(SECRET + name)));
  const packed = hashes.map((hash) => Buffer.from(BigUint64Array.of(BigInt(hash)).buffer, 0, 6));
  return tracesOf(store, SECRET, ...packed, ...hashes.map(String));
}

/**
 * Appends to a room. Those that `isSecret` picks hold SECRET in body, sender and key. Some keys rise, so that they are
 * stored in runs, some are scattered, and the greatest of all is a secret one. Gives the appends.
 */
export async function plant(chat, room, count, isSecret, sender = `${SECRET}Sender`) {
  const appends = range(1, count).map((seq) => {
    const order = seq % 4 === 0 ? `${(seq * 7919) % 1000}-${seq}` : `k${String(seq).padStart(6, "0")}`;
    if (!isSecret(seq)) return message(room, `kept ${seq}`.padEnd(300, "."), { idempotencyKey: order });
    const idempotencyKey = seq % 50 === 1 ? `zz${SECRET}${seq}` : `${order}${SECRET}`;
    const body = `${SECRET} ${seq}`.padEnd(seq % 250 === 1 ? 300_000 : 300, SECRET);
    return message(room, body, { sender, idempotencyKey });
  });
  await chat.openRoom({ room });
  // Many commits, so that they end up in several checkpoints, and the last ones in none.
  for (let at = 0; at < count; at += 20) await appendAll(chat, appends.slice(at, at + 20));
  return appends;
}

/** Fills four rooms and erases from each in its own way. Gives the rooms that are left, and the erased appends. */
export async function plantAndErase(chat, prefix, count) {
  const [some, trimmed, destroyed, shared] = ["some", "trimmed", "destroyed", "shared"].map(
    (name) => prefix + name,
  );
  const member = `${SECRET}Member`;
  const everyThird = (seq) => seq % 3 === 1;
  const throughSeq = Math.floor(count / 2);
  const planted = await Promise.all([
    plant(chat, some, count, everyThird),
    plant(chat, trimmed, count, (seq) => seq <= throughSeq),
    plant(chat, shared, count, everyThird, member),
    plant(chat, destroyed, count, () => true),
  ]);
  await chat.joinRoom({ room: destroyed, member: `${SECRET}Reader` });
  for (const room of [some, shared]) {
    for (const name of [member, "bob"]) {
      await chat.joinRoom({ room, member: name });
      await chat.ack({ room, member: name, deliveredSeq: 5, device: `${name}Phone` });
    }
  }
  await chat.leaveRoom({ room: some, member });
  await chat.updateRoom({ room: destroyed, metadata: Buffer.from(SECRET) });
  // An edit goes with its original.
  await chat.append({ ...planted[0][3], replacesSeq: 4, idempotencyKey: `${SECRET}Edit` });
  // Badges are counted from an index of hashes of the senders.
  for (const room of [some, trimmed, shared]) await chat.ack({ room, member: "carol" });

  await chat.eraseMessages({ room: some, seqs: range(1, count).filter(everyThird) });
  await chat.trimRoom({ room: trimmed, throughSeq });
  await chat.destroyRoom({ room: destroyed });
  await lastFrame(chat.eraseMember({ member }));
  return { rooms: [some, trimmed, shared], appends: planted.slice(0, 3) };
}

export function exportsOf(chat, rooms) {
  return Promise.all(rooms.map((room) => exportText(chat, room)));
}

export async function expectSound(chat, rooms) {
  for (const room of rooms) expect(await chat.auditRoom({ room }), room).toEqual({ ok: true, problems: [] });
}

/** Each append is still known as a repeat, whether or not its message is. */
export async function expectRepeats(chat, appendsByRoom) {
  for (const appends of appendsByRoom) {
    const results = await appendAll(chat, appends, 50);
    expect(results).toMatchObject(appends.map((_, at) => ({ seq: at + 1, duplicate: true })));
  }
}

/** Appends to a room until the result is called, which then checks that the room ends with just those messages. */
export function keepWriting(chat, room, afterSeq) {
  const bodies = [];
  let stopped = false;
  const writing = (async () => {
    while (!stopped) {
      const body = `written ${bodies.length}`.padEnd(2000, ".");
      await chat.append(message(room, body, { idempotencyKey: `w${bodies.length}` }));
      bodies.push(body);
    }
  })();
  writing.catch(() => {});
  return async () => {
    stopped = true;
    await writing;
    const stored = (await fetchAll(chat, room)).filter(({ seq }) => seq > afterSeq);
    expect(stored.map(({ body }) => body.toString())).toEqual(bodies);
    expect(bodies.length).toBeGreaterThan(0);
  };
}
