import { randomBytes } from "node:crypto";
import { committed, type StoreFolder } from "@postroom/store/store-folder";
import type { RootDatabase } from "lmdb";
import { withDefaults } from "../../rules/room.js";
import { Pack, type Span, slicesOf } from "../layout/pack.js";
import type { Checkpoint, RoomBase } from "../layout/stored-room.js";
import { type Entry, seal, type Table, unseal } from "../layout/table.js";

/**
 * The first character of an LMDB key says what it holds:
 *
 *     h<room>             a SavedRoom: its table's id, and its counters
 *     t<table id><key>    an entry of a table: 0 and the value, or 1 and a place in a pack
 *     p<pack id><index>   a slice of the pack that holds one checkpoint's permanent values
 *     i<member>\0<room>   the member has joined the room
 *     s<table id>         the table belongs to an import that has not finished
 */
const ID_CHARS = 12;
const INLINE = Buffer.from([0]);
const PLACE = { id: 1, offset: 1 + ID_CHARS, size: 5 + ID_CHARS, end: 9 + ID_CHARS } as const;
/** Fills whole pages, less LMDB's header. A read copies all of each slice that it touches. */
const SLICE_BYTES = 16 * 1024 - 64;
/** No value is larger than one row with the largest body, so a larger size is damage. */
const VALUE_BYTES_MAX = 8 * 1024 * 1024;
const NOTHING = Buffer.alloc(0);
/** Sorts after every character: UTF-8 has no such byte. */
const PAST_TEXT = Buffer.from([0xff]);
const REMOVALS_PER_COMMIT = 4096;

/** A room as of its last checkpoint. */
export interface SavedRoom extends RoomBase {
  readonly tableId: string;
}

export interface Save {
  readonly room: string;
  readonly tableId: string;
  readonly checkpoint: Checkpoint;
  /** The room is an import that is not published yet. */
  readonly staged: boolean;
}

export function newId(): string {
  return randomBytes((ID_CHARS * 3) / 4).toString("base64url");
}

/** Every room's table, in one LMDB database. */
export class Tables {
  readonly #db: RootDatabase<Buffer, Buffer>;

  constructor({ db }: StoreFolder) {
    this.#db = db;
  }

  savedRoom(room: string): SavedRoom | undefined {
    const key = `h${room}`;
    const value = this.#db.get(Buffer.from(key));
    if (!value) return undefined;
    const saved: SavedRoom = JSON.parse(unseal(room, { key, value }).toString());
    return { ...saved, state: withDefaults(saved.state) };
  }

  table(tableId: string): Table {
    const prefix = `t${tableId}`;
    return {
      scan: async (from, to, limit) => {
        const entries: Entry[] = [];
        const range = { start: Buffer.from(prefix + from), end: Buffer.from(prefix + to), limit };
        for (const { key, value } of this.#db.getRange(range)) {
          entries.push({ key: key.toString("utf8", prefix.length), value: this.#unpack(value) });
        }
        return entries;
      },
    };
  }

  roomNames(prefix: string, after: string, limit: number): string[] {
    return this.#names("h", prefix, after, limit);
  }

  inboxNames(member: string, prefix: string, after: string, limit: number): string[] {
    return this.#names(`i${member}\0`, prefix, after, limit);
  }

  inboxHas(member: string, room: string): boolean {
    return this.#db.doesExist(Buffer.from(`i${member}\0${room}`));
  }

  inboxSize(member: string): number {
    const start = Buffer.from(`i${member}\0`);
    return this.#db.getKeysCount({ start, end: Buffer.concat([start, PAST_TEXT]) });
  }

  removeFromInbox(member: string, room: string): Promise<void> {
    return this.#write(() => this.#remove(`i${member}\0${room}`));
  }

  /** Writes checkpoints in one flushed transaction. */
  async save(saves: readonly Save[]): Promise<void> {
    const packId = newId();
    const pack = new Pack();
    await this.#write(() => {
      for (const { room, tableId, checkpoint, staged } of saves) {
        const { state, greatestKey } = checkpoint;
        for (const entry of checkpoint.entries) {
          const key = `t${tableId}${entry.key}`;
          if ("removed" in entry) this.#remove(key);
          else if ("parts" in entry) this.#put(key, encodePlace(packId, pack.add(entry.parts)));
          else this.#put(key, Buffer.concat([INLINE, entry.value]));
        }
        for (const { member, joined } of staged ? [] : checkpoint.cursors) {
          if (joined) this.#put(`i${member}\0${room}`, NOTHING);
          else this.#remove(`i${member}\0${room}`);
        }
        if (staged) this.#put(`s${tableId}`, NOTHING);
        else this.#putRoom(room, { tableId, state, greatestKey });
      }
      for (const [index, slice] of pack.slices(SLICE_BYTES).entries()) this.#put(`p${packId}${index}`, slice);
    });
  }

  /** Shows a staged room, and adds it to the inboxes of `members` in the same transaction. */
  publish(room: string, saved: SavedRoom, members: readonly string[]): Promise<void> {
    return this.#write(() => {
      for (const member of members) this.#put(`i${member}\0${room}`, NOTHING);
      this.#putRoom(room, saved);
      this.#remove(`s${saved.tableId}`);
    });
  }

  stagedIds(): string[] {
    return this.#names("s", "", "", Infinity);
  }

  /** Removes a staged table with its packs, which it shares with no other. */
  async discard(tableId: string): Promise<void> {
    const start = Buffer.from(`t${tableId}`);
    for (;;) {
      const range = { start, end: Buffer.concat([start, PAST_TEXT]), limit: REMOVALS_PER_COMMIT };
      const entries = [...this.#db.getRange(range)];
      if (entries.length === 0) return this.#write(() => this.#remove(`s${tableId}`));
      await this.#write(() => {
        for (const { key, value } of entries) {
          void this.#db.remove(key);
          for (const slice of decodePlace(value)?.sliceKeys ?? []) this.#remove(slice);
        }
      });
    }
  }

  /**
   * If the reference to a pack is damaged, this gives wrong bytes or none, and the value's checksum
   * fails.
   */
  #unpack(stored: Buffer): Buffer {
    const place = decodePlace(stored);
    if (!place) return stored.subarray(1);
    const value = Buffer.allocUnsafe(place.size);
    let filled = 0;
    for (const key of place.sliceKeys) {
      // The fast read gives a buffer that the next read overwrites.
      const slice = this.#db.getBinaryFast(Buffer.from(key));
      const from = filled === 0 ? place.offset % SLICE_BYTES : 0;
      if (!slice || from >= slice.length) break;
      const part = slice.subarray(from, Math.min(slice.length, from + place.size - filled));
      value.set(part, filled);
      filled += part.length;
    }
    return value.subarray(0, filled);
  }

  #names(space: string, prefix: string, after: string, limit: number): string[] {
    const first = Buffer.from(space + prefix);
    const next = Buffer.from(`${space}${after}\0`);
    const range = {
      start: first.compare(next) > 0 ? first : next,
      end: Buffer.concat([first, PAST_TEXT]),
      limit,
    };
    return [...this.#db.getKeys(range).map((key) => key.toString("utf8", Buffer.byteLength(space)))];
  }

  async #write(steps: () => void): Promise<void> {
    await committed(this.#db.batch(steps));
    this.#db.resetReadTxn();
  }

  #putRoom(room: string, saved: SavedRoom): void {
    this.#put(`h${room}`, seal(`h${room}`, JSON.stringify(saved)));
  }

  #put(key: string, value: Buffer): void {
    void this.#db.put(Buffer.from(key), value);
  }

  #remove(key: string): void {
    void this.#db.remove(Buffer.from(key));
  }
}

function encodePlace(packId: string, { offset, size }: Span): Buffer {
  const place = Buffer.allocUnsafe(PLACE.end);
  place[0] = 1;
  place.write(packId, PLACE.id);
  place.writeUInt32LE(offset, PLACE.offset);
  place.writeUInt32LE(size, PLACE.size);
  return place;
}

/** Undefined for a value that is stored inline. */
function decodePlace(stored: Buffer): (Span & { sliceKeys: string[] }) | undefined {
  if (stored[0] === INLINE[0] || stored.length < PLACE.end) return undefined;
  const packId = stored.toString("latin1", PLACE.id, PLACE.offset);
  const span = {
    offset: stored.readUInt32LE(PLACE.offset),
    size: Math.min(stored.readUInt32LE(PLACE.size), VALUE_BYTES_MAX),
  };
  return { ...span, sliceKeys: slicesOf(span, SLICE_BYTES).map((index) => `p${packId}${index}`) };
}
