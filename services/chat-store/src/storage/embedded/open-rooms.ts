import { isRefusal } from "@postroom/shared/refusal";
import { followStored } from "@postroom/store/halt";
import { LRUCache } from "lru-cache";
import pLimit from "p-limit";
import type { Cursor } from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import { unlessDamaged } from "../damage.js";
import type { Rank } from "../rank.js";
import type { DamagedRooms } from "./damaged-rooms.js";
import { Expiries } from "./expiries.js";
import { newId } from "./ids.js";
import type { Inboxes } from "./inboxes.js";
import type { Checkpoint } from "./layout/checkpoint.js";
import type { Commit } from "./layout/commit.js";
import { CursorCache } from "./layout/cursor-cache.js";
import { JsonMap } from "./layout/json-map.js";
import { SortedMap } from "./layout/sorted-map.js";
import { StoredRoom } from "./layout/stored-room.js";
import { LETTER } from "./layout/table.js";
import { rankKey, rankKeyOf, rankOfKey } from "./ranks.js";
import { saveInSteps } from "./save-in-steps.js";
import type { SavedRoom, TableIds } from "./saved-rooms.js";
import type { Save, Tables } from "./tables.js";
import { UnsavedKeys } from "./unsaved-keys.js";

/** About what an idle room with replies, reactions or mentions takes in memory. */
const ROOM_BYTES = 2560;

type RoomSave = Save & { readonly checkpoint: Checkpoint };

interface OpenRoom extends TableIds {
  readonly room: StoredRoom;
}

/** The rooms in memory: all that have commits since their last checkpoint, and a cache of the others. */
export class OpenRooms {
  readonly #tables: Tables;
  readonly #inboxes: Inboxes;
  readonly #damaged: DamagedRooms;
  readonly #unsaved = new Map<string, OpenRoom>();
  #addedCount = 0;
  /** About how many cursors a checkpoint would write. */
  movedCursorCount = 0;
  /** The rooms that were opened, and those that were destroyed, since their last checkpoints. */
  readonly #newNames = new SortedMap<true>();
  readonly #newMarkers = new SortedMap<true>();
  readonly #unsavedRanks = new UnsavedKeys((name) => rankKeyOf(name, this.#unsaved.get(name)?.room.state));
  readonly expiries = new Expiries({
    savedKeys: (first) => this.#tables.rooms.expiryKeys(first),
    stateOf: (name) => this.stateOf(name),
    isDamaged: (name) => this.#damaged.refusalFor(name) !== undefined,
  });
  readonly #cached: LRUCache<string, OpenRoom>;
  readonly #cursorCache: CursorCache;
  /** Whatever writes saved rooms takes turns here, since each writes what it has made of them as it read them. */
  readonly changingTables = pLimit(1);

  constructor(tables: Tables, inboxes: Inboxes, damaged: DamagedRooms, cacheBytes: number) {
    this.#tables = tables;
    this.#inboxes = inboxes;
    this.#damaged = damaged;
    this.#cached = new LRUCache({ max: Math.ceil(cacheBytes / ROOM_BYTES) });
    this.#cursorCache = new CursorCache(cacheBytes);
  }

  /** How many rooms a checkpoint would write. */
  get unsavedCount(): number {
    return this.#unsaved.size;
  }

  /** As many rooms as the cache holds have had their first commit since the last checkpoint began. */
  get isCrowded(): boolean {
    return this.#addedCount >= this.#cached.max;
  }

  get(name: string): StoredRoom | undefined {
    try {
      return this.find(name)?.room;
    } catch (error) {
      if (isRefusal(error, "STORE_CORRUPT")) this.#damaged.setAside(name, error);
      throw error;
    }
  }

  /** As `get`, but a room that is not open stays out of the cache. The view is good for this turn of the event loop. */
  peek(name: string): StoredRoom | undefined {
    const open = this.#unsaved.get(name) ?? this.#cached.peek(name);
    if (open) return open.room;
    const saved = this.#tables.rooms.get(name);
    return (
      saved && new StoredRoom(name, this.#tables.table(saved), saved, { failed: this.#damaged.noteAndThrow })
    );
  }

  /** A room's counters, and a member's cursor of that version. It costs a room that is not open two lookups. */
  async stateAndCursor(name: string, member: string): Promise<[RoomState, Cursor | undefined] | undefined> {
    const open = this.#unsaved.get(name) ?? this.#cached.peek(name);
    if (open) return [open.room.state, await open.room.cursor(member)];
    const saved = this.#tables.rooms.get(name);
    if (!saved) return undefined;
    return [
      saved.state,
      await new JsonMap<Cursor>(name, this.#tables.table(saved), LETTER.cursors).get(member),
    ];
  }

  /** The ranks of the rooms that have commits since their checkpoints. Read it within one turn of the event loop. */
  *unsavedRanks(after: Rank | undefined): Generator<Rank, void> {
    for (const key of this.#unsavedRanks.from(after ? `${rankKey(after)}\0` : "")) yield rankOfKey(key);
  }

  versionOf(name: string): number {
    return this.find(name)?.room.state.version ?? 0;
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

  /** Gives the state that the room had before. */
  apply(commit: Commit): RoomState | undefined {
    const { room: name, state, cursors, details } = commit;
    let open = this.#unsaved.get(name);
    if (!open) {
      open = this.find(name) ?? this.#create(commit);
      this.#unsaved.set(name, open);
      this.#addedCount++;
    }
    const before = state.version === 1 ? undefined : open.room.state;
    this.expiries.note(name, before, state);
    this.#inboxes.readMarks.headMoved(name, state.headSeq);
    if (state.version === 1 || state.destroyed !== open.room.state.destroyed) this.#listAsNew(commit);
    if (state.incarnation !== open.room.state.incarnation) open = this.#replace(open, commit);
    for (const member of details?.removedMembers ?? []) this.#inboxes.set(member, name, false);
    if (state.membershipChanges !== open.room.state.membershipChanges) {
      for (const { member, joined } of cursors) this.#inboxes.set(member, name, joined);
    }
    this.movedCursorCount -= open.room.cursors.unsavedCount;
    open.room.apply(commit);
    this.movedCursorCount += open.room.cursors.unsavedCount;
    if (state.cursorCount > 0) this.#unsavedRanks.changed(name);
    else if (details) this.#unsavedRanks.remove(name);
    return before;
  }

  /** The state of a destroyed room. One whose counters are damaged has none. */
  markerOf(name: string): RoomState | undefined {
    try {
      const state = this.find(name)?.room.state;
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
    this.expiries.saved(name);
    this.#inboxes.readMarks.headMoved(name, Infinity);
  }

  /** The counters of a room, which is not opened for that. A damaged one has none. */
  stateOf(name: string): RoomState | undefined {
    const open = this.#unsaved.get(name) ?? this.#cached.peek(name);
    if (open) return open.room.state;
    try {
      return this.#tables.rooms.get(name)?.state;
    } catch (error) {
      if (isRefusal(error, "STORE_CORRUPT")) this.#damaged.setAside(name, error);
      return unlessDamaged(error);
    }
  }

  newNames(prefix: string, after: string, limit: number): string[] {
    return this.#newNames.range(prefix, after, limit).map(([name]) => name);
  }

  newMarkerNames(prefix: string, after: string, limit: number): string[] {
    return this.#newMarkers.range(prefix, after, limit).map(([name]) => name);
  }

  isNewMarker(name: string): boolean {
    return this.#newMarkers.get(name) === true;
  }

  /** Brings the tables up to every commit applied before this call. */
  checkpoint(): Promise<void> {
    this.#addedCount = 0;
    this.movedCursorCount = 0;
    return this.changingTables(() => this.save([...this.#unsaved.keys()]));
  }

  /** Call it only within `changingTables`, and with rooms that are unsaved. */
  save(names: readonly string[]): Promise<void> {
    return saveInSteps(
      names,
      (name) => this.#saveOf(name),
      (saves) => this.#write(saves),
    );
  }

  async #saveOf(name: string): Promise<RoomSave> {
    // Only a save takes a room out of the unsaved ones, and saves take turns.
    const { room, tableId, keysId } = this.#unsaved.get(name) as OpenRoom;
    const checkpoint = await room.checkpoint();
    if (checkpoint.damage) this.#damaged.setAside(name, checkpoint.damage);
    const cursors = checkpoint.cursors.filter(({ member }) => this.#inboxes.isUnsaved(member, name));
    const expiry = this.expiries.moveFor(name, checkpoint.state);
    return {
      room: name,
      tableId,
      keysId,
      checkpoint: { ...checkpoint, cursors },
      staged: false,
      expiry,
    };
  }

  async #write(saves: readonly RoomSave[]): Promise<void> {
    await this.#tables.save(saves);
    followStored(() => {
      for (const { room: name, checkpoint, expiry } of saves) {
        checkpoint.settle();
        if (expiry) this.expiries.moved(name, expiry);
        this.#newOnes(checkpoint.state.destroyed).delete(name);
        const open = this.#unsaved.get(name);
        for (const { member } of checkpoint.cursors) {
          if (!open?.room.cursors.isUnsaved(member)) this.#inboxes.saved(member, name);
        }
        if (open?.room.state !== checkpoint.state) continue;
        this.#unsaved.delete(name);
        this.#unsavedRanks.remove(name);
        this.expiries.saved(name);
        this.#cached.set(name, open);
      }
    });
  }

  /** As `get`, with the room's tables, but damage is left to the caller. */
  find(name: string): OpenRoom | undefined {
    const open = this.#unsaved.get(name) ?? this.#cached.get(name);
    if (open) return open;
    const saved = this.#tables.rooms.get(name);
    if (saved) return this.#open(name, saved);
    // A room that is set aside may have lost its counters, but its name is still taken.
    const refusal = this.#damaged.refusalFor(name);
    if (refusal) throw refusal;
    return undefined;
  }

  #create({ room: name, state }: Commit): OpenRoom {
    return this.#open(name, { tableId: newId(), state: { ...state, membershipChanges: 0 }, greatestKey: "" });
  }

  /** Puts a destroyed room's marker in its place, on a new table. The keys stay where they are. */
  #replace({ room: destroyed, tableId, keysId = tableId }: OpenRoom, commit: Commit): OpenRoom {
    const saved = { tableId: newId(), keysId, state: commit.state, greatestKey: "" };
    const open = this.#open(commit.room, saved, destroyed);
    // The destroyed room gets no more checkpoints. So the marker's checkpoint must also clear the inbox entries of
    // the members who left it since its last one.
    open.room.apply({
      ...commit,
      details: { removedMembers: destroyed.cursors.unsaved().map(({ member }) => member) },
    });
    this.#unsaved.set(commit.room, open);
    return open;
  }

  #open(name: string, saved: SavedRoom, destroyed?: StoredRoom): OpenRoom {
    const room = new StoredRoom(name, this.#tables.table(saved), saved, {
      failed: this.#damaged.noteAndThrow,
      destroyed,
      cursorCache: this.#cursorCache,
    });
    const open = { tableId: saved.tableId, keysId: saved.keysId, room };
    this.#cached.set(name, open);
    return open;
  }

  #listAsNew({ room: name, state }: Commit): void {
    this.#newOnes(!state.destroyed).delete(name);
    this.#newOnes(state.destroyed).set(name, true);
  }

  #newOnes(destroyed: boolean): SortedMap<true> {
    return destroyed ? this.#newMarkers : this.#newNames;
  }
}
