import { type RoomState, withDefaults } from "../../rules/room-state.js";
import { unlessDamaged } from "../damage.js";
import { hiddenName } from "../hidden-name.js";
import type { Rank } from "../rank.js";
import { type Batch, type Database, rangeOf } from "./database.js";
import { type ExpiryMove, expiryKeyOf } from "./expiries.js";
import type { RoomBase } from "./layout/checkpoint.js";
import { seal, unseal } from "./layout/table.js";
import { rankKey, rankKeyOf, rankOfKey } from "./ranks.js";

const NOTHING = Buffer.alloc(0);

/** Where a room's entries are. */
export interface TableIds {
  readonly tableId: string;
  /** The table that has its idempotency keys, if that is a destroyed room's. */
  readonly keysId?: string | undefined;
}

/** A room as of its last checkpoint. */
export interface SavedRoom extends RoomBase, TableIds {}

/**
 * What LMDB has of each room beside its table:
 *
 *     h<room>         a SavedRoom
 *     m<room>         that of a marker, under its name or its hidden name
 *     a<rank key>     the rank of a room that has cursors
 *     e<expiry key>   the age of a room that holds messages
 */
export class SavedRooms {
  readonly #database: Database;
  /** Until there is one, a new name costs one lookup. */
  #anyMarker: boolean;

  constructor(database: Database) {
    this.#database = database;
    this.#anyMarker = this.markerNames("", "", 1).length > 0;
  }

  get(room: string): SavedRoom | undefined {
    const live = this.#at(`h${room}`, room);
    return live || !this.#anyMarker
      ? live
      : (this.#at(`m${room}`, room) ?? this.#at(`m${hiddenName(room)}`, room));
  }

  /** One room's damaged counters must not fail the transaction that it shares with others. */
  intact(room: string): SavedRoom | undefined {
    try {
      return this.get(room);
    } catch (error) {
      return unlessDamaged(error);
    }
  }

  isLive(room: string): boolean {
    return this.#database.reads.doesExist(Buffer.from(`h${room}`));
  }

  roomNames(prefix: string, after: string, limit: number): string[] {
    return this.#names("h", prefix, after, limit);
  }

  markerNames(prefix: string, after: string, limit: number): string[] {
    return this.#names("m", prefix, after, limit);
  }

  /** Read it within one turn of the event loop. */
  ranks(after: Rank | undefined): Iterable<Rank> {
    const keys = this.#database.reads.getKeys(rangeOf("a", "", after && rankKey(after)));
    return keys.map((key) => rankOfKey(key.toString("utf8", 1)));
  }

  /** Read it within one turn of the event loop. */
  expiryKeys(first: string): Iterable<string> {
    const keys = this.#database.reads.getKeys({ ...rangeOf("e"), start: Buffer.from(`e${first}`) });
    return keys.map((key) => key.toString("utf8", 1));
  }

  /** Gives what it replaces, if that may have had other tables. */
  put(batch: Batch, room: string, saved: SavedRoom): SavedRoom | undefined {
    const { cursorCount, erasures, destroyed } = saved.state;
    this.#anyMarker ||= destroyed;
    // Such a room has never had a rank or a marker.
    const former = cursorCount + erasures === 0 && !destroyed ? undefined : this.intact(room);
    move(batch, "a", rankKeyOf(room, former?.state), rankKeyOf(room, saved.state));
    if (destroyed) batch.remove(`h${room}`);
    if (former?.state.destroyed || (destroyed && saved.state.incarnation > 1))
      for (const name of [room, hiddenName(room)]) batch.remove(`m${name}`);
    putAt(batch, (destroyed ? "m" : "h") + room, saved);
    return former;
  }

  moveExpiry(batch: Batch, { before, now }: ExpiryMove): void {
    move(batch, "e", before, now);
  }

  /** Puts a marker under its hidden name. No commit may come before the batch is written. */
  hide(batch: Batch, room: string): void {
    const marker = this.intact(room);
    if (!marker?.state.destroyed) return;
    batch.remove(`m${room}`);
    putAt(batch, `m${hiddenName(room)}`, marker);
  }

  /** For a room of an earlier format, which kept markers among the rooms and had no index of them. */
  upgrade(batch: Batch, room: string): void {
    const saved = this.intact(room);
    move(batch, "a", undefined, rankKeyOf(room, saved?.state));
    move(batch, "e", undefined, expiryKeyOf(room, saved?.state));
    if (saved?.state.destroyed) this.put(batch, room, saved);
  }

  #at(key: string, room: string): SavedRoom | undefined {
    const value = this.#database.reads.get(Buffer.from(key));
    if (!value) return undefined;
    const saved: SavedRoom = JSON.parse(unseal(room, { key, value }).toString());
    const { tableId, keysId, greatestKey, state } = saved;
    return { tableId, keysId, greatestKey, state: withDefaults(state) };
  }

  #names(space: string, prefix: string, after: string, limit: number): string[] {
    const keys = this.#database.reads.getKeys({ ...rangeOf(space, prefix, after), limit });
    return [...keys.map((key) => key.toString("utf8", space.length))];
  }
}

function move(batch: Batch, space: string, before: string | undefined, now: string | undefined): void {
  if (before === now) return;
  if (before) batch.remove(space + before);
  if (now) batch.put(space + now, NOTHING);
}

/** Most counters are 0, and `withDefaults` gives those back. */
function putAt(batch: Batch, key: string, { tableId, keysId, greatestKey, state: whole }: SavedRoom): void {
  const state: Record<string, number | boolean> = { lastMessageMs: whole.lastMessageMs };
  for (const name in whole) {
    const value = whole[name as keyof RoomState];
    if (value) state[name] = value;
  }
  batch.put(key, seal(key, JSON.stringify({ tableId, keysId, greatestKey, state })));
}
