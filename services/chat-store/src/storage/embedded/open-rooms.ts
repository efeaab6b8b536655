import { setImmediate as nextTurn } from "node:timers/promises";
import { isRefusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { RoomState } from "../../rules/room.js";
import { unlessDamaged } from "../damage.js";
import type { DamagedRooms } from "./damaged-rooms.js";
import { newId } from "./ids.js";
import type { Inboxes } from "./inboxes.js";
import type { Commit } from "./layout/commit.js";
import { type RoomEditor, RoomGone, type RoomWithTable } from "./layout/room-editor.js";
import { overlaid, SortedMap } from "./layout/sorted-map.js";
import { type Checkpoint, StoredRoom } from "./layout/stored-room.js";
import type { Save, SavedRoom, Tables } from "./tables.js";

/** About what an idle room takes in memory. */
const ROOM_BYTES = 1024;
/**
 * A transaction is put together in one turn of the event loop, which holds up every call. So a checkpoint is cut
 * into transactions of about this many entries, where a block of rows counts as several.
 */
const ENTRIES_PER_TRANSACTION = 128;
const ROWS_PER_ENTRY = 8;
/** A checkpoint waits for LMDB after this many rooms, which bounds the memory that it takes. */
const ROOMS_PER_WAIT = 4096;

type RoomSave = Save & { readonly checkpoint: Checkpoint };

interface OpenRoom {
  readonly room: StoredRoom;
  readonly tableId: string;
}

/** The rooms in memory: all that have commits since their last checkpoint, and a cache of the others. */
export class OpenRooms {
  readonly #tables: Tables;
  readonly #inboxes: Inboxes;
  readonly #damaged: DamagedRooms;
  readonly #unsaved = new Map<string, OpenRoom>();
  /** The names of the rooms that have had no checkpoint yet. */
  readonly #newNames = new SortedMap<true>();
  readonly #cached: LRUCache<string, OpenRoom>;
  /** Checkpoints and edits take turns, since each writes what it has made of the tables as it read them. */
  readonly #changingTables = pLimit(1);

  constructor(tables: Tables, inboxes: Inboxes, damaged: DamagedRooms, cacheBytes: number) {
    this.#tables = tables;
    this.#inboxes = inboxes;
    this.#damaged = damaged;
    this.#cached = new LRUCache({ max: Math.ceil(cacheBytes / ROOM_BYTES) });
  }

  /** How many rooms a checkpoint would write. */
  get unsavedCount(): number {
    return this.#unsaved.size;
  }

  get(name: string): StoredRoom | undefined {
    try {
      return this.#find(name)?.room;
    } catch (error) {
      if (isRefusal(error, "STORE_CORRUPT")) this.#damaged.setAside(name, error);
      throw error;
    }
  }

  versionOf(name: string): number {
    return this.#find(name)?.room.state.version ?? 0;
  }

  /** Whether a room is at a version. One whose counters are damaged is at none. */
  isAt(name: string, version: number): boolean {
    try {
      return this.versionOf(name) === version;
    } catch (error) {
      if (isRefusal(error, "STORE_CORRUPT")) return false;
      throw error;
    }
  }

  apply(commit: Commit): void {
    const { room: name, state, cursors, details } = commit;
    let open = this.#unsaved.get(name);
    if (!open) {
      open = this.#find(name) ?? this.#create(commit);
      this.#unsaved.set(name, open);
    }
    if (state.incarnation !== open.room.state.incarnation) open = this.#replace(open, commit);
    for (const member of details?.removedMembers ?? []) this.#inboxes.set(member, name, false);
    if (state.membershipChanges !== open.room.state.membershipChanges) {
      for (const { member, joined } of cursors) this.#inboxes.set(member, name, joined);
    }
    open.room.apply(commit);
  }

  /** The state of a destroyed room. One whose counters are damaged has none. */
  markerOf(name: string): RoomState | undefined {
    try {
      const state = this.#find(name)?.room.state;
      return state?.destroyed ? state : undefined;
    } catch (error) {
      return unlessDamaged(error);
    }
  }

  /** Whether a room has commits that are only in the journal. */
  isUnsaved(name: string): boolean {
    return this.#unsaved.has(name);
  }

  /** Has a saved room read from LMDB again. */
  forget(name: string): void {
    this.#cached.delete(name);
  }

  roomNames(prefix: string, after: string, limit: number): string[] {
    const stored = this.#tables.roomNames(prefix, after, limit).map((name): [string, true] => [name, true]);
    return overlaid(stored, this.#newNames.range(prefix, after, limit), limit).map(([name]) => name);
  }

  /** Brings the tables up to every commit applied before this call. */
  checkpoint(): Promise<void> {
    return this.#changingTables(async () => {
      const unsaved = [...this.#unsaved.values()];
      while (unsaved.length > 0) await this.#save(unsaved.splice(0, ROOMS_PER_WAIT));
    });
  }

  editor(name: string): RoomEditor {
    const tableId = this.#find(name)?.tableId ?? "";
    const current = (): OpenRoom => {
      const open = this.#find(name);
      if (open?.tableId !== tableId) throw new RoomGone();
      return open;
    };
    const withTable = (greatestKey = ""): RoomWithTable => ({
      room: current().room,
      table: this.#tables.table(tableId),
      greatestKey,
    });
    return {
      read: async () => withTable(this.#tables.savedRoom(name)?.greatestKey),
      edit: (step) =>
        this.#changingTables(async () => {
          if (this.#unsaved.has(name)) await this.#save([current()]);
          const saved = this.#tables.savedRoom(name);
          if (saved?.tableId !== tableId) throw new RoomGone();
          const { entries, greatestKey = saved.greatestKey } = await step(withTable(saved.greatestKey));
          if (entries.length === 0 && greatestKey === saved.greatestKey) return;
          const checkpoint = { state: saved.state, greatestKey, entries, cursors: [] };
          await this.#tables.save([{ room: name, tableId, checkpoint, staged: false }]);
          current().room.tableEdited(greatestKey);
        }),
    };
  }

  async #save(rooms: readonly OpenRoom[]): Promise<void> {
    const writes: Array<Promise<void>> = [];
    try {
      let saves: RoomSave[] = [];
      let entries = 0;
      for (const open of rooms) {
        if (saves.length === 0) await nextTurn();
        const save = await this.#saveOf(open);
        saves.push(save);
        entries += entriesIn(save);
        if (entries < ENTRIES_PER_TRANSACTION && open !== rooms.at(-1)) continue;
        const write = this.#write(saves);
        // It is awaited below, and may have failed by then.
        write.catch(() => {});
        writes.push(write);
        [saves, entries] = [[], 0];
      }
    } finally {
      await Promise.allSettled(writes);
    }
    await Promise.all(writes);
  }

  async #saveOf({ room, tableId }: OpenRoom): Promise<RoomSave> {
    const checkpoint = await room.checkpoint();
    if (checkpoint.damage) this.#damaged.setAside(room.name, checkpoint.damage);
    const cursors = checkpoint.cursors.filter(({ member }) => this.#inboxes.isUnsaved(member, room.name));
    return { room: room.name, tableId, checkpoint: { ...checkpoint, cursors }, staged: false };
  }

  async #write(saves: readonly RoomSave[]): Promise<void> {
    await this.#tables.save(saves);
    for (const { room: name, checkpoint } of saves) {
      checkpoint.settle();
      this.#newNames.delete(name);
      const open = this.#unsaved.get(name);
      for (const { member } of checkpoint.cursors) {
        if (!open?.room.recentCursor(member)) this.#inboxes.saved(member, name);
      }
      if (open?.room.state !== checkpoint.state) continue;
      this.#unsaved.delete(name);
      this.#cached.set(name, open);
    }
  }

  #find(name: string): OpenRoom | undefined {
    const open = this.#unsaved.get(name) ?? this.#cached.get(name);
    if (open) return open;
    const saved = this.#tables.savedRoom(name);
    if (saved) return this.#open(name, saved);
    // A room that is set aside may have lost its counters, but its name is still taken.
    const refusal = this.#damaged.refusalFor(name);
    if (refusal) throw refusal;
    return undefined;
  }

  #create({ room: name, state }: Commit): OpenRoom {
    this.#newNames.set(name, true);
    return this.#open(name, { tableId: newId(), state: { ...state, membershipChanges: 0 }, greatestKey: "" });
  }

  /** Puts a destroyed room's marker in its place, on a new table. */
  #replace({ room: destroyed }: OpenRoom, commit: Commit): OpenRoom {
    const open = this.#open(commit.room, { tableId: newId(), state: commit.state, greatestKey: "" });
    // The destroyed room gets no more checkpoints. So the marker's checkpoint must also clear the inbox entries of
    // the members who left it since its last one.
    open.room.apply({ ...commit, details: { removedMembers: destroyed.recentMembers() } });
    this.#unsaved.set(commit.room, open);
    return open;
  }

  #open(name: string, saved: SavedRoom): OpenRoom {
    const { tableId } = saved;
    const room = new StoredRoom(name, this.#tables.table(tableId), saved, this.#damaged.noteAndThrow);
    const open = { tableId, room };
    this.#cached.set(name, open);
    return open;
  }
}

function entriesIn({ checkpoint }: RoomSave): number {
  return checkpoint.entries.reduce(
    (sum, entry) => sum + 1 + ("parts" in entry ? entry.parts.length / ROWS_PER_ENTRY : 0),
    1 + checkpoint.cursors.length,
  );
}
