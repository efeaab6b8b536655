import type { RangeOptions } from "lmdb";
import { withDefaults } from "../../rules/room.js";
import { unlessDamaged } from "../damage.js";
import type { Batch, Database, Reads } from "./database.js";
import { rangeOf } from "./database.js";
import type { ListableTable } from "./layout/room-editor.js";
import type { Checkpoint, RoomBase } from "./layout/stored-room.js";
import { type Entry, seal, unseal } from "./layout/table.js";
import { decodePlace, inline, NewPack, unpack } from "./packs.js";

/**
 * The first character of an LMDB key says what it holds:
 *
 *     h<room>             a SavedRoom: its table's id, and its counters
 *     t<table id><key>    an entry of a table: 0 and the value, or 1 and a place in a pack
 *     p<pack id><index>   a slice of the pack that holds one checkpoint's permanent values
 *     i<member>\0<room>   the member has joined the room
 *     s<table id>         the table belongs to an import that has not finished
 *     R, N                the records and the index of changes, which their own files describe
 *     x<table id>         the table belongs to a destroyed room, and may share its packs with others
 */
const NOTHING = Buffer.alloc(0);
const REMOVALS_PER_COMMIT = 4096;

/** A room as of its last checkpoint. */
export interface SavedRoom extends RoomBase {
  readonly tableId: string;
}

export interface Save {
  readonly room: string;
  readonly tableId: string;
  readonly checkpoint: Omit<Checkpoint, "damage" | "settle">;
  /** The room is an import that is not published yet. */
  readonly staged: boolean;
}

/** Every room's table, in one LMDB database. */
export class Tables {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get #db(): Reads {
    return this.#database.reads;
  }

  savedRoom(room: string): SavedRoom | undefined {
    const key = `h${room}`;
    const value = this.#db.get(Buffer.from(key));
    if (!value) return undefined;
    const saved: SavedRoom = JSON.parse(unseal(room, { key, value }).toString());
    return { ...saved, state: withDefaults(saved.state) };
  }

  table(tableId: string): ListableTable {
    const prefix = `t${tableId}`;
    const keysIn = (start: string, end: string, options: RangeOptions): string[] => {
      const keys = this.#db.getKeys({
        ...options,
        start: Buffer.from(prefix + start),
        end: Buffer.from(prefix + end),
      });
      return [...keys.map((key) => key.toString("utf8", prefix.length))];
    };
    return {
      keys: async (from, to, limit) => keysIn(from, to, { limit }),
      lastKey: async (from, to) =>
        keysIn(to, from, { limit: 1, reverse: true, exclusiveStart: true, inclusiveEnd: true })[0],
      scan: async (from, to, limit) => {
        // A range of one key is a lookup, which costs a third of what a cursor does.
        if (to.length === from.length + 1 && to === `${from}\0`) {
          const value = this.#db.get(Buffer.from(prefix + from));
          return value ? [{ key: from, value: unpack(this.#db, value) }] : [];
        }
        const entries: Entry[] = [];
        const range = { start: Buffer.from(prefix + from), end: Buffer.from(prefix + to), limit };
        for (const { key, value } of this.#db.getRange(range)) {
          entries.push({ key: key.toString("utf8", prefix.length), value: unpack(this.#db, value) });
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
    return this.#db.getKeysCount(rangeOf(`i${member}\0`));
  }

  removeFromInbox(member: string, room: string): Promise<void> {
    return this.#database.write((batch) => batch.remove(`i${member}\0${room}`));
  }

  /** Writes checkpoints in one flushed transaction. */
  async save(saves: readonly Save[]): Promise<void> {
    const pack = new NewPack();
    await this.#database.write((batch) => {
      for (const { room, tableId, checkpoint, staged } of saves) {
        const { state, greatestKey } = checkpoint;
        for (const entry of checkpoint.entries) {
          const key = `t${tableId}${entry.key}`;
          if ("removed" in entry) batch.remove(key);
          else if ("parts" in entry) batch.put(key, pack.add(entry.parts));
          else batch.put(key, inline(entry.value));
        }
        for (const { member, joined } of staged ? [] : checkpoint.cursors) {
          if (joined) batch.put(`i${member}\0${room}`, NOTHING);
          else batch.remove(`i${member}\0${room}`);
        }
        if (staged) batch.put(`s${tableId}`, NOTHING);
        else this.#putRoom(batch, room, { tableId, state, greatestKey });
      }
      pack.writeTo(batch);
    });
  }

  /** Shows a staged room, and adds it to the inboxes of `members` in the same transaction. */
  publish(room: string, saved: SavedRoom, members: readonly string[]): Promise<void> {
    return this.#database.write((batch) => {
      for (const member of members) batch.put(`i${member}\0${room}`, NOTHING);
      this.#putRoom(batch, room, saved);
      batch.remove(`s${saved.tableId}`);
    });
  }

  /** Removes a saved room that has no members, and leaves no marker. */
  drop(batch: Batch, room: string): void {
    const tableId = this.#tableIdOf(room);
    if (tableId) batch.put(`x${tableId}`, NOTHING);
    batch.remove(`h${room}`);
  }

  /** The tables of destroyed rooms, which a compaction leaves behind. */
  droppedIds(after: string, limit: number): string[] {
    return this.#names("x", "", after, limit);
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

  /** One room's damaged counters must not fail the transaction that it shares with others. */
  #tableIdOf(room: string): string | undefined {
    try {
      return this.savedRoom(room)?.tableId;
    } catch (error) {
      return unlessDamaged(error);
    }
  }

  #putRoom(batch: Batch, room: string, saved: SavedRoom): void {
    const former = saved.state.incarnation > 0 ? this.#tableIdOf(room) : undefined;
    if (former && former !== saved.tableId) batch.put(`x${former}`, NOTHING);
    batch.put(`h${room}`, seal(`h${room}`, JSON.stringify(saved)));
  }
}
