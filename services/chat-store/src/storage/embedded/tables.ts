import { randomBytes } from "node:crypto";
import { committed, type StoreFolder } from "@postroom/server/store-folder";
import type { RootDatabase } from "lmdb";
import type { Checkpoint, RoomBase } from "../layout/stored-room.js";
import { type Entry, seal, type Table, unseal } from "../layout/table.js";

/**
 * The first character of an LMDB key says what it holds:
 *
 *     h<room>             the room's head: its table's id, and its counters
 *     t<table id><key>    an entry of a table: 0 and the value, or 1 and a place in a pack
 *     p<pack id>          the permanent values of one checkpoint, end to end, so that no page is half full
 *     i<member>\0<room>   the member has joined the room
 *     s<table id>         the table belongs to an import that has not finished
 */
const ID_CHARS = 12;
const INLINE = Buffer.from([0]);
const PLACE = { id: 1, offset: 1 + ID_CHARS, size: 5 + ID_CHARS, end: 9 + ID_CHARS } as const;
const NOTHING = Buffer.alloc(0);
/** Sorts after every character: UTF-8 has no such byte. */
const PAST_TEXT = Buffer.from([0xff]);
const REMOVALS_PER_COMMIT = 4096;

export interface RoomHead extends RoomBase {
  readonly tableId: string;
}

export interface Save {
  readonly room: string;
  readonly tableId: string;
  readonly checkpoint: Checkpoint;
  /** The room is an import that must stay out of sight. */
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

  head(room: string): RoomHead | undefined {
    const key = `h${room}`;
    const value = this.#db.get(Buffer.from(key));
    return value && JSON.parse(unseal(room, { key, value }).toString());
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

  inboxNames(member: string, after: string, limit: number): string[] {
    return this.#names(`i${member}\0`, "", after, limit);
  }

  /** Writes checkpoints in one flushed transaction. */
  async save(saves: readonly Save[]): Promise<void> {
    const packId = newId();
    const packed: Buffer[] = [];
    let packBytes = 0;
    const pack = (value: Buffer): Buffer => {
      const place = Buffer.allocUnsafe(PLACE.end);
      place[0] = 1;
      place.write(packId, PLACE.id);
      place.writeUInt32LE(packBytes, PLACE.offset);
      place.writeUInt32LE(value.length, PLACE.size);
      packed.push(value);
      packBytes += value.length;
      return place;
    };
    await this.#write(() => {
      for (const { room, tableId, checkpoint, staged } of saves) {
        const { state, greatestKey } = checkpoint;
        for (const { key, value, permanent } of checkpoint.entries) {
          this.#put(`t${tableId}${key}`, permanent ? pack(value) : Buffer.concat([INLINE, value]));
        }
        for (const { member, joined } of checkpoint.cursors) {
          if (joined) this.#put(`i${member}\0${room}`, NOTHING);
          else if (!staged) this.#remove(`i${member}\0${room}`);
        }
        if (staged) this.#put(`s${tableId}`, NOTHING);
        else this.#putHead(room, { tableId, state, greatestKey });
      }
      if (packBytes > 0) this.#put(`p${packId}`, Buffer.concat(packed, packBytes));
    });
  }

  publish(room: string, head: RoomHead): Promise<void> {
    return this.#write(() => {
      this.#putHead(room, head);
      this.#remove(`s${head.tableId}`);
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
          if (value[0] !== INLINE[0]) this.#remove(packKey(value));
        }
      });
    }
  }

  /** A damaged place gives the wrong bytes or none, which the value's own checksum then shows. */
  #unpack(stored: Buffer): Buffer {
    if (stored[0] === INLINE[0] || stored.length < PLACE.end) return stored.subarray(1);
    const offset = stored.readUInt32LE(PLACE.offset);
    // The fast read is a view that the next read overwrites, so the wanted part is copied out.
    const pack = this.#db.getBinaryFast(Buffer.from(packKey(stored))) ?? NOTHING;
    return Buffer.from(pack.subarray(offset, offset + stored.readUInt32LE(PLACE.size)));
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

  #putHead(room: string, head: RoomHead): void {
    this.#put(`h${room}`, seal(`h${room}`, JSON.stringify(head)));
  }

  #put(key: string, value: Buffer): void {
    void this.#db.put(Buffer.from(key), value);
  }

  #remove(key: string): void {
    void this.#db.remove(Buffer.from(key));
  }
}

function packKey(place: Buffer): string {
  return `p${place.toString("latin1", PLACE.id, PLACE.offset)}`;
}
