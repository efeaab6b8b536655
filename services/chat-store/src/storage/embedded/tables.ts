import type { Batch, Database, Reads } from "./database.js";
import { rangeOf } from "./database.js";
import { type ExpiryMove, expiryKeyOf } from "./expiries.js";
import type { Checkpoint } from "./layout/checkpoint.js";
import { isKeyEntry, RUNS, SINGLES } from "./layout/key-index.js";
import type { ListableTable } from "./layout/room-editor.js";
import { LmdbTable } from "./lmdb-table.js";
import { decodePlace, inline, NewPack } from "./packs.js";
import { type SavedRoom, SavedRooms, type TableIds } from "./saved-rooms.js";

/**
 * The first character of an LMDB key says what it holds:
 *
 *     t<table id><key>    an entry of a table: 0 and the value, or 1 and a place in a pack
 *     p<pack id><index>   a slice of the pack that holds one checkpoint's permanent values
 *     i<member>\0<room>   the member has joined the room
 *     s<table id>         the table belongs to an import that has not finished
 *     h m a e R N w U W   saved rooms, records, changes, traces and the upgrade, which their own files describe
 *     x<table id>         the table belongs to a destroyed room, and may share its packs with others
 */
const NOTHING = Buffer.alloc(0);
const REMOVALS_PER_COMMIT = 4096;

export interface Save extends TableIds {
  readonly room: string;
  readonly checkpoint: Omit<Checkpoint, "damage" | "settle">;
  /** The room is an import that is not published yet. */
  readonly staged: boolean;
  readonly expiry?: ExpiryMove | undefined;
}

/** Every room's table, in one LMDB database. */
export class Tables {
  readonly rooms: SavedRooms;
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
    this.rooms = new SavedRooms(database);
  }

  get #db(): Reads {
    return this.#database.reads;
  }

  table(ids: TableIds): ListableTable {
    return new LmdbTable(this.#database, ids);
  }

  inboxNames(member: string, prefix: string, after: string, limit: number): string[] {
    return this.#names(`i${member}\0`, prefix, after, limit);
  }

  inboxHas(member: string, room: string): boolean {
    return this.#db.doesExist(Buffer.from(`i${member}\0${room}`));
  }

  inboxSize(member: string): number {
    return this.#db.getKeysCount(rangeOf(`i${member}\0`));
  }

  /** Those of all members, after "<member>\0<room>". */
  inboxEntries(after: string, limit: number): Array<[member: string, room: string]> {
    return this.#names("i", "", after, limit).map((entry) => entry.split("\0") as [string, string]);
  }

  removeFromInboxes(entries: ReadonlyArray<readonly [member: string, room: string]>): Promise<void> {
    return this.#database.write((batch) => {
      for (const [member, room] of entries) batch.remove(`i${member}\0${room}`);
    });
  }

  /** Writes checkpoints in one flushed transaction. */
  async save(saves: readonly Save[]): Promise<void> {
    const pack = new NewPack();
    await this.#database.write((batch) => {
      for (const { room, tableId, keysId, checkpoint, staged, expiry } of saves) {
        const { state, greatestKey } = checkpoint;
        for (const entry of checkpoint.entries) {
          const key = `t${keysId && isKeyEntry(entry.key) ? keysId : tableId}${entry.key}`;
          if ("removed" in entry) batch.remove(key);
          else if ("parts" in entry) batch.put(key, pack.add(entry.parts));
          else batch.put(key, inline(entry.value));
        }
        for (const { member, joined } of staged ? [] : checkpoint.cursors) {
          if (joined) batch.put(`i${member}\0${room}`, NOTHING);
          else batch.remove(`i${member}\0${room}`);
        }
        if (staged) batch.put(`s${tableId}`, NOTHING);
        else this.#putRoom(batch, room, { tableId, keysId, state, greatestKey });
        if (expiry) this.rooms.moveExpiry(batch, expiry);
      }
      pack.writeTo(batch);
    });
  }

  /** Shows a staged room, and adds it to the inboxes of `members` in the same transaction. */
  publish(room: string, saved: SavedRoom, members: readonly string[]): Promise<void> {
    return this.#database.write((batch) => {
      for (const member of members) batch.put(`i${member}\0${room}`, NOTHING);
      this.#putRoom(batch, room, saved);
      this.rooms.moveExpiry(batch, { now: expiryKeyOf(room, saved.state) });
      batch.remove(`s${saved.tableId}`);
    });
  }

  /** Removes a saved room that has no members, and leaves no marker. */
  drop(batch: Batch, room: string): void {
    const tableId = this.rooms.intact(room)?.tableId;
    if (tableId) batch.put(`x${tableId}`, NOTHING);
    batch.remove(`h${room}`);
  }

  /** The tables of destroyed rooms, which a compaction leaves behind. */
  droppedIds(after: string, limit: number): string[] {
    return this.#names("x", "", after, limit);
  }

  /** One step of emptying a destroyed room's table of all but the idempotency keys. False if nothing was left. */
  async removeSomeButKeys(tableId: string): Promise<boolean> {
    const at = (key: string): Buffer => Buffer.from(`t${tableId}${key}`);
    const ranges = [
      { start: at(""), end: at(RUNS.from) },
      { start: at(RUNS.to), end: at(SINGLES.from) },
      { start: at(SINGLES.to), end: rangeOf(`t${tableId}`).end },
    ];
    const keys = ranges.flatMap((range) => [
      ...this.#db.getKeys({ ...range, limit: REMOVALS_PER_COMMIT }).map((key) => Buffer.from(key)),
    ]);
    if (keys.length === 0) return false;
    await this.#database.write((batch) => {
      for (const key of keys) batch.remove(key);
    });
    return true;
  }

  stagedIds(): string[] {
    return this.#names("s", "", "", Infinity);
  }

  /** Removes a staged table with its packs, which it shares with no other. */
  async discard(tableId: string): Promise<void> {
    for (;;) {
      const range = { ...rangeOf(`t${tableId}`), limit: REMOVALS_PER_COMMIT };
      const entries = [...this.#db.getRange(range)];
      if (entries.length === 0) return this.#database.write((batch) => batch.remove(`s${tableId}`));
      await this.#database.write((batch) => {
        for (const { key, value } of entries) {
          batch.remove(key);
          for (const slice of decodePlace(value)?.sliceKeys ?? []) batch.remove(slice);
        }
      });
    }
  }

  #names(space: string, prefix: string, after: string, limit: number): string[] {
    const range = { ...rangeOf(space, prefix, after), limit };
    return [...this.#db.getKeys(range).map((key) => key.toString("utf8", Buffer.byteLength(space)))];
  }

  #putRoom(batch: Batch, room: string, saved: SavedRoom): void {
    const former = this.rooms.put(batch, room, saved);
    for (const id of [former?.tableId, former?.keysId])
      if (id && id !== saved.tableId && id !== saved.keysId) batch.put(`x${id}`, NOTHING);
  }
}
