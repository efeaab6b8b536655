import { join } from "node:path";
import { open } from "lmdb";
import { expect } from "vitest";

/** Gives `edit` the LMDB database of a stopped chat-store, inside a transaction. */
export async function editStore(service, edit) {
  const db = open(join(service.rows.store_root, "store.mdb"), { encoding: "binary", keyEncoding: "binary" });
  db.transactionSync(() => edit(db));
  await db.close();
}

/** Flips a bit of the byte `at` in each of a room's entries under one letter. "h" is the room's counters. */
export function spoilEntries(service, room, letter, at = -1) {
  return editStore(service, (db) => {
    const { tableId } = JSON.parse(db.get(Buffer.from(`h${room}`)).subarray(4));
    const start = Buffer.from(letter === "h" ? `h${room}` : `t${tableId}${letter}`);
    const entries = [...db.getRange({ start, end: Buffer.concat([start, Buffer.from([0xff])]) })];
    expect(entries.length).toBeGreaterThan(0);
    for (const { key, value } of entries) {
      const spoiled = Buffer.from(value);
      spoiled[at < 0 ? spoiled.length + at : at] ^= 0x40;
      db.putSync(key, spoiled);
    }
  });
}
