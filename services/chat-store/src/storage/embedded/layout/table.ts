import { crc32 } from "node:zlib";
import { quote } from "@postroom/shared/text";
import { corrupt } from "../../damage.js";
import type { Eventual } from "../../eventual.js";

/**
 * What the keys of a room's table begin with:
 *
 *     r<last seq>.<count>   a block of rows, each a checksum, the key, and the message as it goes on the wire
 *     K<last key>, k<key>   idempotency keys: runs of those that sort together, and scattered ones one by one
 *     v<level><index>, s    the speaker index, from which badges are counted, and its newest leaf
 *     c<member>             a cursor
 *     t<head><index>        a tombstone, in the order that subscriptions need
 *     d, x<first seq>       bitmaps of the deleted seqs, and of those that are erased too
 *     l<first seq>          a bitmap of the edits, replies and reactions, which a timeline skips
 *     e<seq>                the seqs of a message's edits
 *     g<bucket>, n<list>    the link index: counts by message, and lists of seqs
 *     w<bucket><version>    erased mentions, until a scrub takes them out of their rows
 *     mroom                 the room's metadata
 */
export const LETTER = {
  cursors: "c",
  deleted: "d",
  editLists: "e",
  linkCounts: "g",
  linked: "l",
  metadata: "m",
  linkLists: "n",
  tombstones: "t",
  erasedMentions: "w",
  erased: "x",
} as const;

export interface Entry {
  readonly key: string;
  readonly value: Buffer;
  /** The CRC-32 that a permanent value had when it was made, if the table kept one. */
  readonly checksum?: number | undefined;
}

/** An entry that may be packed with others, as it is seldom replaced. Its value is the parts, joined. */
export interface PermanentEntry {
  readonly key: string;
  readonly parts: readonly Buffer[];
}

/** Takes a key out of the table, if it is there. The pack that holds a permanent value is not freed by it. */
export interface Removal {
  readonly key: string;
  readonly removed: true;
}

/** One write of a checkpoint. Of two with the same key, the later one counts. */
export type NewEntry = Entry | PermanentEntry | Removal;

/** One room's ordered map. It holds all but the room's latest commits. */
export interface Table {
  /**
   * Up to `limit` entries with `from <= key < to` by code point, as they were when this was called. It may also end
   * with the entry that takes their values to `bytesMax`.
   */
  scan(from: string, to: string, limit: number, bytesMax?: number): Promise<Entry[]>;
  /** The same from the greatest key down. A table without it has its whole range read. */
  scanDown?(from: string, to: string, limit: number, bytesMax?: number): Promise<Entry[]>;
  /** One value, at once. A table without it is scanned. */
  get?(key: string): Buffer | undefined;
}

export async function scanDown(table: Table, from: string, to: string, limit: number): Promise<Entry[]> {
  return (
    table.scanDown?.(from, to, limit) ?? (await table.scan(from, to, Infinity)).reverse().slice(0, limit)
  );
}

export function storedValue(table: Table, key: string): Eventual<Buffer | undefined> {
  if (!table.get) return table.scan(key, `${key}\0`, 1).then(([entry]) => entry?.value);
  try {
    return table.get(key);
  } catch (error) {
    return Promise.reject(error);
  }
}

/** A whole number as text that sorts as the number does: its count of digits, then the digits. */
export function sortable(value: number): string {
  const digits = value.toString(36);
  return digits.length.toString(36) + digits;
}

/** Reads what `sortable` wrote at an offset. */
export function numberAt(text: string, at: number): number {
  return Number.parseInt(text.slice(at + 1, at + 1 + Number.parseInt(text.charAt(at), 36)), 36);
}

/** Puts a checksum, which also covers the key, in front of a value. */
export function seal(key: string, value: Buffer | string): Buffer {
  const sealed = Buffer.allocUnsafe(4 + Buffer.byteLength(value));
  if (typeof value === "string") sealed.write(value, 4);
  else sealed.set(value, 4);
  sealed.writeUInt32LE(crc32(sealed.subarray(4), crc32(key)));
  return sealed;
}

export function unseal(room: string, { key, value }: Entry): Buffer {
  const content = value.subarray(4);
  if (value.length < 4 || value.readUInt32LE() !== crc32(content, crc32(key))) {
    throw corrupt(room, `the entry ${quote(key)} fails its checksum`);
  }
  return content;
}
