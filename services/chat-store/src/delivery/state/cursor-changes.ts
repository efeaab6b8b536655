import { LRUCache } from "lru-cache";
import type { ChatConf } from "../../conf.js";
import { type ChangeKey, type CursorChange, CursorLog } from "./cursor-log.js";

type Watcher = (room: string) => void;

interface WatchedRoom {
  readonly name: string;
  readonly watchers: Set<Watcher>;
  /** The version of the newest commit heard of, or 0. */
  heard: number;
  /** Subscribers may have the changes up to this version. */
  released: number;
  /** No cursor changed after this version, up to `released`. So a subscriber that is past it needs no log. */
  quietFrom: number;
  /** The members of the commits after `released`. */
  held: Set<string> | undefined;
  /** Runs for state_interval_ms after each release of cursors. */
  pause: NodeJS.Timeout | undefined;
}

/**
 * Notes whose cursors change in the rooms that have a subscriber with state, once for all of them. A change in
 * a quiet room is released at once. Those that follow are held, and released together each state_interval_ms.
 */
export class CursorChanges {
  readonly #intervalMs: number;
  readonly #rooms = new Map<string, WatchedRoom>();
  readonly #logs: LRUCache<string, { readonly log: CursorLog }>;

  constructor(conf: Pick<ChatConf, "state_interval_ms" | "cache_bytes_max">) {
    this.#intervalMs = conf.state_interval_ms;
    this.#logs = new LRUCache({ maxSize: conf.cache_bytes_max, sizeCalculation: ({ log }) => log.bytes });
  }

  /** `watcher` is called when held changes are released. The room's own news wakes it for all others. */
  watch(name: string, watcher: Watcher): void {
    const room = this.#rooms.get(name) ?? unheardRoom(name);
    this.#rooms.set(name, room);
    room.watchers.add(watcher);
  }

  unwatch(name: string, watcher: Watcher): void {
    const room = this.#rooms.get(name);
    if (!room?.watchers.delete(watcher) || room.watchers.size > 0) return;
    clearTimeout(room.pause);
    this.#rooms.delete(name);
    this.#logs.delete(name);
  }

  /** Takes news of a commit, and the members whose cursors it changed if those are known. */
  hear(name: string, version: number, members: readonly string[] | undefined): void {
    const room = this.#rooms.get(name);
    if (!room || version <= room.heard) return;
    if (!members || version > room.heard + 1) this.#forgetThrough(room, members ? version - 1 : version);
    room.heard = version;
    for (const member of members ?? []) {
      room.held ??= new Set();
      room.held.add(member);
    }
    if (!room.held || !room.pause) this.#release(room);
  }

  heard(name: string): number {
    return this.#rooms.get(name)?.heard ?? 0;
  }

  released(name: string): number {
    return this.#rooms.get(name)?.released ?? 0;
  }

  /** Up to `limit` of the released changes after a key. Undefined if some of them are not known. */
  after(name: string, key: ChangeKey, limit: number): CursorChange[] | undefined {
    const room = this.#rooms.get(name);
    if (!room?.heard) return undefined;
    const complete = key.member === undefined ? key.version : key.version - 1;
    if (complete >= room.quietFrom) return [];
    const log = this.#logs.get(name)?.log;
    return log && complete >= log.fromVersion ? log.after(key, limit) : undefined;
  }

  #forgetThrough(room: WatchedRoom, version: number): void {
    this.#logs.delete(room.name);
    room.held = undefined;
    room.quietFrom = version;
  }

  #release(room: WatchedRoom): void {
    room.released = room.heard;
    if (!room.held) return;
    const log = this.#logs.get(room.name)?.log ?? new CursorLog(room.quietFrom);
    log.add(room.released, room.held);
    // A new wrapper each time, since the cache weighs a value only when it is a different one.
    this.#logs.set(room.name, { log });
    room.quietFrom = room.released;
    room.held = undefined;
    room.pause = setTimeout(() => this.#endPause(room), this.#intervalMs).unref();
  }

  #endPause(room: WatchedRoom): void {
    room.pause = undefined;
    if (!room.held) return;
    this.#release(room);
    for (const watcher of room.watchers) watcher(room.name);
  }
}

function unheardRoom(name: string): WatchedRoom {
  return {
    name,
    watchers: new Set(),
    heard: 0,
    released: 0,
    quietFrom: 0,
    held: undefined,
    pause: undefined,
  };
}
