import { setImmediate as nextTurn } from "node:timers/promises";
import { compareText } from "@postroom/shared/text";
import { LRUCache } from "lru-cache";
import type { Commit } from "../layout/commit.js";
import { StoredRoom } from "../layout/stored-room.js";
import { newId, type Save, type Tables } from "./tables.js";

/** About what an idle room takes in memory. */
const ROOM_BYTES = 1024;
const ROOMS_PER_TURN = 256;

interface OpenRoom {
  readonly room: StoredRoom;
  readonly tableId: string;
}

/** The rooms in memory: all that have commits since their last checkpoint, and a cache of the others. */
export class OpenRooms {
  readonly #tables: Tables;
  readonly #unsaved = new Map<string, OpenRoom>();
  readonly #cached: LRUCache<string, OpenRoom>;

  constructor(tables: Tables, cacheBytes: number) {
    this.#tables = tables;
    this.#cached = new LRUCache({ max: Math.ceil(cacheBytes / ROOM_BYTES) });
  }

  /** How many rooms a checkpoint would write. */
  get unsavedCount(): number {
    return this.#unsaved.size;
  }

  get(name: string): StoredRoom | undefined {
    return this.#find(name)?.room;
  }

  versionOf(name: string): number {
    return this.get(name)?.state.version ?? 0;
  }

  apply(commit: Commit): void {
    const { room: name, state } = commit;
    let open = this.#unsaved.get(name);
    if (!open) {
      open = this.#find(name) ?? this.#open(name, newId(), state, "");
      this.#unsaved.set(name, open);
    }
    open.room.apply(commit);
  }

  roomNames(prefix: string, after: string, limit: number): string[] {
    const stored = this.#tables.roomNames(prefix, after, limit);
    return this.#withRecent(stored, after, limit, (room) => room.name.startsWith(prefix));
  }

  inboxNames(member: string, after: string, limit: number): string[] {
    const stored = this.#tables.inboxNames(member, after, limit);
    return this.#withRecent(stored, after, limit, (room) => room.recentCursor(member)?.joined === true);
  }

  /** Brings the tables up to every commit applied before this call. */
  async checkpoint(): Promise<void> {
    const saves: Save[] = [];
    for (const { room, tableId } of [...this.#unsaved.values()]) {
      if (saves.length % ROOMS_PER_TURN === 0) await nextTurn();
      saves.push({ room: room.name, tableId, checkpoint: await room.checkpoint(), staged: false });
    }
    if (saves.length === 0) return;
    await this.#tables.save(saves);
    for (const { room: name, checkpoint } of saves) {
      checkpoint.settle();
      const open = this.#unsaved.get(name);
      if (open?.room.state !== checkpoint.state) continue;
      this.#unsaved.delete(name);
      this.#cached.set(name, open);
    }
  }

  #find(name: string): OpenRoom | undefined {
    const open = this.#unsaved.get(name) ?? this.#cached.get(name);
    if (open) return open;
    const saved = this.#tables.savedRoom(name);
    return saved && this.#open(name, saved.tableId, saved.state, saved.greatestKey);
  }

  #open(name: string, tableId: string, state: Commit["state"], greatestKey: string): OpenRoom {
    const open = { tableId, room: new StoredRoom(name, this.#tables.table(tableId), { state, greatestKey }) };
    this.#cached.set(name, open);
    return open;
  }

  #withRecent(
    stored: string[],
    after: string,
    limit: number,
    wanted: (room: StoredRoom) => boolean,
  ): string[] {
    const names = new Set(stored);
    for (const [name, { room }] of this.#unsaved)
      if (wanted(room) && compareText(name, after) > 0) names.add(name);
    return [...names].sort(compareText).slice(0, limit);
  }
}
