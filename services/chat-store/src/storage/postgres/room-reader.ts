import type { Refusal } from "@postroom/shared/refusal";
import { LRUCache } from "lru-cache";
import type { RoomChange } from "../../rules/room.js";
import type { RoomState } from "../../rules/room-state.js";
import { Batcher } from "../batcher.js";
import type { Eventual } from "../eventual.js";
import { OutdatedView } from "../outdated-view.js";
import { bigintArray, textArray } from "./arrays.js";
import { tracedBy } from "./contents.js";
import type { Database } from "./database.js";
import { unavailable } from "./link.js";
import { RoomMemories } from "./memory/room-memories.js";
import { type Ask, PostgresRoom, type RoomCaches } from "./postgres-room.js";
import type { News } from "./sql/commits.js";
import { parseCounters } from "./sql/counters.js";
import { FIND_ROOMS } from "./sql/find-rooms.js";
import type { Answer, Question } from "./sql/question.js";

/** About what a room takes in memory. */
const ROOM_BYTES = 1024;
/** About what a cached message takes beside its bytes. */
const MESSAGE_BYTES = 160;
const NAMES_PER_CALL = 1024;
const CALLS_AT_ONCE = 2;
export const IMPORT_LOST = "the steps of the import are gone, after a crash or a long outage; start it again";

interface Asked<Request> {
  readonly id: number;
  readonly request: Request;
}

/** Finds rooms, keeps the recent ones' counters, and puts their questions to the database in batches. */
export class RoomReader {
  readonly #database: Database;
  readonly #cache: LRUCache<string, PostgresRoom>;
  readonly #cacheBytes: number;
  readonly #finder = new Batcher((names: string[]) => this.#findAll(names), {
    atOnce: CALLS_AT_ONCE,
    weightMax: NAMES_PER_CALL,
  });
  /** By question. */
  readonly #batchers = new Map<object, unknown>();
  /** Replaced when history goes back, which voids the rooms that have the old ones. */
  #ask = this.#newAsk();
  #caches: RoomCaches;

  constructor(database: Database, cacheBytes: number) {
    this.#database = database;
    this.#cache = new LRUCache({ max: Math.ceil(cacheBytes / ROOM_BYTES) });
    this.#cacheBytes = cacheBytes;
    this.#caches = newCaches(cacheBytes);
  }

  room(name: string, atLeast?: number): Eventual<PostgresRoom | undefined> {
    const cached = atLeast === undefined ? undefined : this.#cache.get(name);
    if (cached && cached.state.version >= Math.max(atLeast ?? 0, cached.versionHeard)) return cached;
    return this.#finder.add(name).then((room) => {
      if ((room?.state.version ?? 0) < (atLeast ?? 0)) throw historyWentBack();
      return room;
    });
  }

  /** A view that is in no cache, and whose owner keeps its state up to date. */
  staged(name: string, id: number, state: RoomState): PostgresRoom {
    return new PostgresRoom(name, id, state, async (_, question, request) => {
      const { version, value } = await this.#batcherOf(question).add({ id, request });
      if (!version) throw unavailable(IMPORT_LOST);
      return value;
    });
  }

  heard([name, version, , erasures, moved]: NonNullable<News>): void {
    this.#noteVersion(name, version);
    this.#caches.memories.heard(name, version, erasures, moved ?? undefined);
  }

  /** Any name may have been erased meanwhile. */
  missedNews(): void {
    this.#caches.memories.clear();
  }

  /** The members for whom a change may have to add a row of `traces`. */
  untraced(change: RoomChange, hasNewRow: boolean): string[] {
    const room = this.#before(change, hasNewRow);
    const members = tracedBy(change);
    const memory = room && this.#caches.memories.of(room, change.state);
    return memory ? members.filter((member) => !memory.isTraced(member, room.state)) : members;
  }

  /** Takes a change of this replica's that has been stored, with the members that it traced. */
  committed(change: RoomChange, hasNewRow: boolean, traced: readonly string[]): void {
    const room = this.#before(change, hasNewRow);
    if (room) {
      room.state = change.state;
      room.learn(change.state, (memory) => memory.addCommit(change, traced));
    } else this.#noteVersion(change.room, change.state.version);
  }

  forgetAll(): void {
    this.#cache.clear();
    this.#caches.pages.clear();
    this.#caches.memories.clear();
    this.#caches = newCaches(this.#cacheBytes);
    this.#ask = this.#newAsk();
  }

  #noteVersion(name: string, version: number): void {
    const room = this.#cache.peek(name);
    if (room && version > room.versionHeard) room.versionHeard = version;
  }

  /** The cached room, if it is just as a change finds it. */
  #before({ room: name, state }: RoomChange, hasNewRow: boolean): PostgresRoom | undefined {
    const room = this.#cache.peek(name);
    return !hasNewRow && room?.state.version === state.version - 1 ? room : undefined;
  }

  async #findAll(names: readonly string[]): Promise<Array<PostgresRoom | undefined>> {
    const distinct = [...new Set(names)];
    const [found] = await this.#database.call(FIND_ROOMS, [textArray(distinct)]);
    if (!found) throw unavailable("the table of commits is empty");
    this.#database.see(found);
    const rooms = new Map(
      distinct.map((name, index) => {
        const row = found.rooms[index];
        return [name, row ? this.#remember(name, row[0], parseCounters(row[1])) : undefined];
      }),
    );
    return names.map((name) => rooms.get(name));
  }

  #remember(name: string, id: number, state: RoomState): PostgresRoom {
    const cached = this.#cache.get(name);
    if (cached && cached.state.version >= state.version) return cached;
    const room = cached?.id === id ? cached : new PostgresRoom(name, id, state, this.#ask, this.#caches);
    room.state = state;
    this.#cache.set(name, room);
    return room;
  }

  #newAsk(): Ask {
    const ask: Ask = async (room, question, request) => {
      const { version, value } = await this.#batcherOf(question).add({ id: room.id, request });
      if (ask !== this.#ask) throw historyWentBack();
      if (!version || version > room.state.version) await this.#catchUp(room);
      return value;
    };
    return ask;
  }

  async #catchUp(room: PostgresRoom): Promise<void> {
    const current = await this.#finder.add(room.name);
    if (current?.id !== room.id) throw new OutdatedView(room.name, "destroyed");
    if (current.state.version > room.state.version) room.state = current.state;
  }

  #batcherOf<Request, Value>(question: Question<Request, Value>): Batcher<Asked<Request>, Answer<Value>> {
    const known = this.#batchers.get(question);
    if (known) return known as Batcher<Asked<Request>, Answer<Value>>;
    const askAll = (asked: Array<Asked<Request>>): Promise<Array<Answer<Value>>> => {
      const columns = question.fields.map(([field, type]) => {
        const values = asked.map(({ request }) => request[field]);
        return type === "text" ? textArray(values as string[]) : bigintArray(values as number[]);
      });
      return this.#database.call(question.routine, [bigintArray(asked.map(({ id }) => id)), ...columns]);
    };
    const batcher = new Batcher(askAll, { atOnce: CALLS_AT_ONCE, weightMax: question.batchMax });
    this.#batchers.set(question, batcher);
    return batcher;
  }
}

function newCaches(bytesMax: number): RoomCaches {
  return {
    pages: new LRUCache({
      maxSize: bytesMax,
      sizeCalculation: ({ messages }) =>
        messages.reduce((sum, { length }) => sum + length + MESSAGE_BYTES, ROOM_BYTES),
    }),
    memories: new RoomMemories(bytesMax),
  };
}

function historyWentBack(): Refusal {
  return unavailable("history went back while the call ran");
}
